"""Exports published models to ONNX with PyTorch, for the provider's long tests and benchmark.

Usage: export_onnx_models.py FOLDER [NAME ...]. A model that is in the folder already is kept.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import DynamicCache

Axes = dict[str, dict[int, str]]


def export(path: Path, call: Callable[..., Any], owner: Any, inputs: Axes, outputs: Axes,
           examples: list[Any]) -> None:  # fmt: skip
    """Writes `call`, whose weights are in `owner`. Each name comes with its axes of any length."""
    module = torch.nn.Module()
    module.owner = owner.eval()
    module.forward = call
    unfinished = path.with_suffix(".part")
    with torch.no_grad():
        torch.onnx.export(
            module.eval(),
            tuple(examples),
            unfinished,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=inputs | outputs,
            opset_version=17,
            dynamo=False,
        )
    unfinished.rename(path)


def resnet50(path: Path) -> None:
    model = transformers.ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
    axes = {0: "batch"}
    images = torch.zeros(1, 3, 224, 224)
    export(path, lambda x: model(x).logits, model, {"pixels": axes}, {"logits": axes}, [images])


def distilgpt2(path: Path) -> None:
    """With a key-value cache, which may be empty, as Hugging Face's own exports have."""
    model = transformers.GPT2LMHeadModel.from_pretrained(
        "distilbert/distilgpt2", attn_implementation="eager"
    )
    parts = [f"{layer}.{part}" for layer in range(6) for part in ("key", "value")]

    def call(ids: Any, mask: Any, positions: Any, *past: Any) -> Any:
        cache = DynamicCache.from_legacy_cache(tuple(zip(past[::2], past[1::2], strict=True)))
        result = model(ids, past_key_values=cache, attention_mask=mask, position_ids=positions)
        return result.logits, *(x for pair in result.past_key_values for x in pair)

    new = {0: "batch", 1: "length"}
    inputs = {"input_ids": new, "attention_mask": {0: "batch", 1: "total"}, "position_ids": new}
    inputs |= {f"past_key_values.{part}": {0: "batch", 2: "past"} for part in parts}
    outputs = {"logits": new} | {f"present.{part}": {0: "batch", 2: "total"} for part in parts}
    examples = [torch.ones(2, length, dtype=torch.int64) for length in (3, 7, 3)]
    export(path, call, model, inputs, outputs, examples + [torch.ones(2, 12, 4, 64) for _ in parts])


def whisper_tiny(path: Path) -> None:
    """The encoder and the decoder in one graph."""
    model = transformers.WhisperForConditionalGeneration.from_pretrained(
        "openai/whisper-tiny", attn_implementation="eager"
    )
    tokens = {0: "batch", 1: "length"}
    export(
        path,
        lambda sound, ids: model(sound, decoder_input_ids=ids, use_cache=False).logits,
        model,
        {"input_features": {0: "batch"}, "decoder_input_ids": tokens},
        {"logits": tokens},
        [torch.zeros(1, 80, 3000), torch.ones(1, 4, dtype=torch.int64)],
    )


MODELS = {write.__name__: write for write in (resnet50, distilgpt2, whisper_tiny)}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or MODELS:
        if not (target := folder / f"{name}.onnx").exists():
            MODELS[name](target)
