"""Lossless text compression with a language model and an arithmetic coder.

The sender runs the model over the whole text at once. The receiver must run it token by token,
since each token comes out of the decoder. A single logit that differs between the two would garble
the rest of the text, so this works only with the same bits on both sides.

    pip install onnx huggingface-hub safetensors 'tokenizers>=1'
    python examples/compress.py                            # a round trip between the devices
    python examples/compress.py pack notes.txt notes.bin
    python examples/compress.py unpack notes.bin copy.txt --device cpu
"""

import argparse
import struct
import sys
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gpt2_onnx
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from onnxruntime_ep_samebits import InferenceSession, get_ep_name

# The model starts afresh after this many tokens.
WINDOW = 512
# A mark, the number of tokens, and the text's CRC-32.
HEADER = struct.Struct("<4sII")
MARK = b"sbz1"
DAMAGED = "the file is damaged, or was packed with another model"
SAMPLE = (
    "A language model gives a probability to each word that could come next. An arithmetic coder "
    "turns those probabilities into bits: the better the guess, the fewer the bits. The receiver "
    "must make exactly the same guesses, on a machine that may be quite different.\n"
)


class Encoder:
    """Narrows an interval of whole numbers for each symbol. Any number in it is the message."""

    def __init__(self) -> None:
        self._low, self._width, self._bytes = 0, 2**64, 8

    def write(self, counts: Any, symbol: int) -> None:
        step = self._width // int(counts.sum(dtype=np.int64))
        self._low += step * int(counts[:symbol].sum(dtype=np.int64))
        self._width = step * int(counts[symbol])
        while self._width < 2**56:
            self._low, self._width, self._bytes = self._low << 8, self._width << 8, self._bytes + 1

    def finish(self) -> bytes:
        # The interval holds a multiple of 2^56, whose last seven bytes need not be sent.
        return (-(-self._low >> 56)).to_bytes(self._bytes - 7)


class Decoder:
    def __init__(self, message: bytes) -> None:
        self._rest = iter(message + bytes(7))
        self._offset, self._width = 0, 1
        self._widen(2**64)

    def read(self, counts: Any) -> int:
        ends = np.cumsum(counts, dtype=np.int64)
        step = self._width // int(ends[-1])
        if self._offset // step >= ends[-1]:
            raise ValueError(DAMAGED)
        symbol = int(np.searchsorted(ends, self._offset // step, side="right"))
        self._offset -= step * int(ends[symbol] - counts[symbol])
        self._width = step * int(counts[symbol])
        self._widen(2**56)
        return symbol

    def _widen(self, least: int) -> None:
        while self._width < least:
            if (byte := next(self._rest, None)) is None:
                raise ValueError(DAMAGED)
            self._offset, self._width = self._offset << 8 | byte, self._width << 8


class Compressor:
    def __init__(self, weights: Mapping[str, Any], tokenizer: Any, device: str) -> None:
        model = gpt2_onnx.build(weights).SerializeToString()
        self._session = InferenceSession(model, providers=[(get_ep_name(), {"device": device})])
        self._tokenizer = tokenizer
        self._start = tokenizer.token_to_id("<|endoftext|>")
        self._no_past = {
            each.name: np.zeros([1, each.shape[1], 0, each.shape[3]], np.float32)
            for each in self._session.get_inputs()[2:]
        }

    def _predict(self, tokens: list[int], first: int, past: dict[str, Any]) -> Any:
        """The counts for the token after each of these. Brings `past` up to date."""
        positions = np.arange(first, first + len(tokens))
        feeds = {"tokens": np.array([tokens]), "positions": positions[None], **past}
        wanted = ["counts", *(name.replace("past", "present") for name in past)]
        counts, *present = self._session.run(wanted, feeds)
        past.update(zip(list(past), present, strict=True))
        return counts[0]

    def pack(self, data: bytes) -> bytes:
        text = data.decode()
        tokens = self._tokenizer.encode(text).ids
        if self._tokenizer.decode(tokens, skip_special_tokens=False) != text:
            raise ValueError("the model's tokenizer would change this text")
        encoder = Encoder()
        for first in range(0, len(tokens), WINDOW):
            window = tokens[first : first + WINDOW]
            predictions = self._predict([self._start, *window[:-1]], 0, dict(self._no_past))
            for counts, token in zip(predictions, window, strict=True):
                encoder.write(counts, token)
        return HEADER.pack(MARK, len(tokens), zlib.crc32(data)) + encoder.finish()

    def _decoded(self, decoder: Decoder, count: int) -> Iterator[int]:
        for first in range(0, count, WINDOW):
            token, past = self._start, dict(self._no_past)
            for position in range(min(WINDOW, count - first)):
                token = decoder.read(self._predict([token], position, past)[0])
                yield token

    def unpack(self, packed: bytes) -> bytes:
        if not packed.startswith(MARK) or len(packed) < HEADER.size:
            raise ValueError("this is no packed file")
        _, count, checksum = HEADER.unpack_from(packed)
        tokens = list(self._decoded(Decoder(packed[HEADER.size :]), count))
        data: bytes = self._tokenizer.decode(tokens, skip_special_tokens=False).encode()
        if zlib.crc32(data) != checksum:
            raise ValueError(DAMAGED)
        return data


def compressor_for(model: str, device: str) -> Compressor:
    def file(name: str) -> str:
        return str(Path(model, name)) if Path(model).is_dir() else hf_hub_download(model, name)

    tokenizer = Tokenizer.from_file(file("tokenizer.json")).compile()
    return Compressor(load_file(file("model.safetensors")), tokenizer, device)


def round_trips(model: str) -> None:
    """Without a GPU, "auto" is the CPU too."""
    data = SAMPLE.encode()
    sides = {device: compressor_for(model, device) for device in ("cpu", "auto")}
    print(f"{len(data)} bytes of text; zlib makes them {len(zlib.compress(data, 9))}")
    for sender, receiver in [("cpu", "auto"), ("auto", "cpu")]:
        packed = sides[sender].pack(data)
        verdict = "equal" if sides[receiver].unpack(packed) == data else "DIFFERENT"
        print(f"packed to {len(packed)} bytes on {sender}, unpacked on {receiver}: {verdict}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("action", nargs="?", choices=["pack", "unpack"])
    parser.add_argument("source", nargs="?", type=Path, help="UTF-8 text, or a packed file")
    parser.add_argument("target", nargs="?", type=Path, help="a file that does not exist yet")
    parser.add_argument("--device", default="auto", help="auto, cpu, gpu or gpu:N")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a GPT-2's name or folder")
    given = parser.parse_args()
    if given.action is None:
        round_trips(given.model)
        return
    if given.target is None:
        parser.error(f"{given.action} needs a source and a target")
    if given.target.exists():
        sys.exit(f"{given.target} exists already")
    try:
        data = given.source.read_bytes()
        result = getattr(compressor_for(given.model, given.device), given.action)(data)
        given.target.write_bytes(result)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot {given.action} {given.source}: {error}")
    print(f"{len(data)} bytes became {len(result)}")


if __name__ == "__main__":
    main()
