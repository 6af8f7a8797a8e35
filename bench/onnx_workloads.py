"""Published ONNX models with fixed inputs, for the provider's benchmark and long tests.

`python onnx_workloads.py NAME PATH ours|stock` measures one in this process, and prints JSON.
"""

import json
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Feeds = dict[str, Any]

# tools/export_onnx_models.py writes into this folder.
EXPORTS = Path(__file__).resolve().parent.parent / "build/onnx-models"


def numbers(*shape: int, below: int) -> Any:
    """Scattered whole numbers, which are the same with every NumPy."""
    places = np.arange(1, np.prod(shape) + 1, dtype=np.uint64).reshape(shape)
    return ((places * places * 2654435761 >> 11) % below).astype(np.int64)


def floats(*shape: int) -> Any:
    return (numbers(*shape, below=2048) / 1024 - 1).astype(np.float32)


def sentences(batch: int, length: int) -> Feeds:
    ids = 1000 + numbers(batch, length, below=20000)
    return {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}


def prompt(ids: Any, past: list[Any] | None = None) -> Feeds:
    batch, length = ids.shape
    past = past or [np.zeros((batch, 12, 0, 64), np.float32)] * 12
    earlier = past[0].shape[2]
    names = [f"past_key_values.{layer}.{part}" for layer in range(6) for part in ("key", "value")]
    return {
        "input_ids": ids,
        "attention_mask": np.ones((batch, earlier + length), np.int64),
        "position_ids": np.tile(np.arange(earlier, earlier + length), (batch, 1)),
        **dict(zip(names, past, strict=True)),
    }


def decode(session: Any, ids: Any) -> Iterator[Any]:
    """Yields the logits of distilgpt2 for one token after another."""
    past = None
    for position in range(ids.shape[1]):
        logits, *past = session.run(None, prompt(ids[:, position : position + 1], past))
        yield logits


def speech(batch: int) -> Feeds:
    ids = numbers(batch, 24, below=50000)
    return {"input_features": floats(batch, 80, 3000), "decoder_input_ids": ids}


@dataclass(frozen=True)
class Workload:
    file: str  # Among the exports, or else in MiniLM's repository.
    feeds: Callable[[], Feeds]
    decoded_tokens: int = 0  # If this is set, decoding is timed instead of a run on `feeds`.

    def path(self) -> str:
        if "/" not in self.file:
            return str(EXPORTS / self.file)
        from huggingface_hub import hf_hub_download

        return hf_hub_download("Xenova/all-MiniLM-L6-v2", self.file)


WORKLOADS = {
    "minilm": Workload("onnx/model.onnx", lambda: sentences(4, 64)),
    "minilm_short": Workload("onnx/model.onnx", lambda: sentences(1, 16)),
    "minilm_int8": Workload("onnx/model_quantized.onnx", lambda: sentences(4, 64)),
    "resnet50": Workload("resnet50.onnx", lambda: {"pixels": floats(1, 3, 224, 224)}),
    "distilgpt2": Workload("distilgpt2.onnx", lambda: prompt(numbers(1, 64, below=50000))),
    "distilgpt2_decoding": Workload("distilgpt2.onnx", lambda: prompt(numbers(1, 1, below=9)), 100),
    "whisper_tiny": Workload("whisper_tiny.onnx", lambda: speech(1)),
}


def measure(workload: Workload, path: str, side: str) -> dict[str, float]:
    """The seconds to open the model and run it once, those of a later run, and the peak memory."""
    import onnxruntime

    if side == "ours":
        import onnxruntime_ep_samebits

    feeds = workload.feeds()
    started = time.perf_counter()
    if side == "ours":
        own = [(onnxruntime_ep_samebits.get_ep_name(), {"device": "cpu"})]
        session = onnxruntime_ep_samebits.InferenceSession(path, providers=own)
    else:
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    session.run(None, feeds)
    opened = time.perf_counter()
    times: list[float] = []
    while not times or sum(times) < 1:
        before = time.perf_counter()
        if workload.decoded_tokens:
            sum(1 for _ in decode(session, numbers(1, workload.decoded_tokens, below=50000)))
        else:
            session.run(None, feeds)
        times.append(time.perf_counter() - before)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return {"start": opened - started, "run": statistics.median(times), "peak": peak}


if __name__ == "__main__":
    name, path, side = sys.argv[1:]
    print(json.dumps(measure(WORKLOADS[name], path, side)))
