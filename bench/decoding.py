"""The case of `make bench BENCH=decoding`: distilgpt2 writes text, through keras-hub."""

from collections.abc import Callable

import keras_hub
import numpy as np

MODEL = "hf://distilbert/distilgpt2"
PROMPT = [464, 3139, 286, 4881]  # "The capital of France"
LENGTH = 32


def decoder(dtype: str) -> Callable[[], object]:
    """Return a call that continues the prompt greedily, with a cache of keys and values."""
    is_quantised = dtype == "int8"
    backbone = keras_hub.models.GPT2Backbone.from_preset(
        MODEL, dtype="float32" if is_quantised else dtype
    )
    model = keras_hub.models.GPT2CausalLM(backbone, preprocessor=None)
    if is_quantised:
        model.quantize(dtype)
    model.compile(sampler="greedy")
    tokens = np.zeros((1, LENGTH), np.int32)
    tokens[0, : len(PROMPT)] = PROMPT
    inputs = {"token_ids": tokens, "padding_mask": tokens > 0}
    return lambda: model.generate(inputs, stop_token_ids=None)
