"""Small models for what ONNX's node tests leave out: the ops of com.microsoft, layouts, weights,
quantised layers and nested graphs. Stock ONNX Runtime can run each of them."""

import itertools
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np
from onnx import TensorProto, helper

from sessions import graph_of, model_of, node

_turns = itertools.count(1)


def whole(*shape, low=0, high=256, dtype=np.int64):
    """Scattered numbers, which depend only on how many arrays were made before."""
    places = np.arange(int(np.prod(shape))).reshape(shape) + 1000 * next(_turns)
    return np.asarray(low + (places * places * 2654435761 >> 11) % (high - low), dtype)


def real(*shape, dtype=np.float32):
    return np.asarray(whole(*shape, low=-1000, high=1000) / 1000, dtype)


def scales(*shape):
    return np.asarray(whole(*shape, low=100, high=300) / 10000, np.float32)


def u8(*shape):
    return whole(*shape, dtype=np.uint8)


def i8(*shape):
    """Small enough that stock's products of bytes cannot saturate."""
    return whole(*shape, low=-60, high=60, dtype=np.int8)


def i32(*values):
    return np.array(values, np.int32)


@dataclass
class Case:
    nodes: list
    feeds: dict
    weights: dict = field(default_factory=dict)
    tolerance: float = 1e-5
    outputs: str = ""  # By default, those of the last node.
    opset: int = 21

    def model(self):
        outputs = self.outputs.split() or [name for name in self.nodes[-1].output if name]
        return model_of(self.nodes, self.feeds, outputs, self.weights, self.opset)


def single(op, *arrays, outputs="y", stored=(), tolerance=1e-5, opset=21, **attributes):
    """One node. An array may be None, and those whose numbers are in `stored` are weights."""
    names = " ".join("-" if x is None else f"x{i}" for i, x in enumerate(arrays))
    given = [(i in stored, f"x{i}", np.asarray(x)) for i, x in enumerate(arrays) if x is not None]
    feeds, weights = ({name: x for kept, name, x in given if kept == which} for which in (0, 1))
    return Case([node(op, names, outputs, **attributes)], feeds, weights, tolerance, opset=opset)


CASES = {}


def case(make):
    """Adds a case, or a dictionary of them. Each function's numbers start afresh."""
    global _turns
    _turns = itertools.count(1)
    made = make()
    named = made if isinstance(made, dict) else {"": made}
    CASES.update({f"{make.__name__} {name}".strip(): each for name, each in named.items()})


@case
def product():
    tiny, infinite = real(300, 70), real(300, 70)
    tiny[::7] *= 1e-36
    infinite[3, 5] = np.inf
    return {
        "of a row": single("MatMul", real(300), real(300, 70), stored=[1]),
        "of a batch": single("MatMul", real(2, 53, 300), real(300, 64), stored=[1]),
        "deep": single("MatMul", real(3, 4200), real(4200, 64), stored=[1]),
        "tiny": single("MatMul", real(7, 300) * np.float32(1e-3), tiny, stored=[1]),
        "infinite": single("MatMul", real(7, 300), infinite, stored=[1]),
        "gemm": single(
            "Gemm",
            real(40, 9),
            real(99, 40),
            real(99),
            stored=[1, 2],
            transA=1,
            transB=1,
            alpha=0.5,
        ),
        "fused": single(
            "ms.FusedMatMul", real(5, 2, 3), real(2, 4, 3), transBatchA=1, transB=1, alpha=2.0
        ),
        "einsum of three": single(
            "Einsum", real(2, 3), real(3, 4), real(5, 4), equation="ij,jk,lk"
        ),
    }


@case
def images():
    nodes = [
        node("Conv", "x w1 b1", "a", pads=[1, 1, 1, 1]),
        node("BatchNormalization", "a b1 b1 b1 variance", "b"),
        node("PRelu", "b slope", "c"),
        node("MaxPool", "c", "d", kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1),
        node("Conv", "d w2", "e", group=64, auto_pad="SAME_LOWER", kernel_shape=[2, 2]),
        node("GlobalAveragePool", "e", "f"),
        node("Mul", "e f", "g"),
        node("Resize", "g - - size", "h", mode="linear"),
        node("Resize", "d - - size", "i", mode="nearest"),
        node("Concat", "h i c", "j", axis=1),
        node("InstanceNormalization", "j gain gain", "k"),
        node("Add", "k row", "l"),
        node("ConvTranspose", "l w3", "m", strides=[2, 2], group=2, pads=[1, 0, 0, 1]),
        node("LRN", "m", "n", size=3),
        node("AveragePool", "n", "y", kernel_shape=[2, 3], pads=[1, 1, 0, 1], count_include_pad=1),
    ]
    weights = {
        "w1": real(64, 3, 3, 3),
        "b1": real(64),
        "variance": scales(64),
        "slope": real(64, 1, 1),
    }
    weights |= {"w2": real(64, 1, 2, 2), "size": np.array([2, 64, 8, 7]), "gain": real(192)}
    weights |= {"row": real(7), "w3": real(192, 3, 3, 2)}
    return Case(nodes, {"x": real(2, 3, 8, 7)}, weights, 1e-4, "y c h")


@case
def convolution():
    return {
        "1d": single(
            "Conv",
            real(2, 5, 20),
            real(70, 5, 3),
            real(70),
            stored=[1, 2],
            dilations=[2],
            strides=[3],
        ),
        "3d": single(
            "Conv", real(1, 4, 4, 5, 6), real(6, 2, 2, 3, 1), group=2, auto_pad="SAME_UPPER"
        ),
        "padded": single("Conv", real(13, 8, 3, 3), real(64, 8, 3, 3), stored=[1], pads=[1] * 4),
        "float16": single(
            "Conv",
            real(1, 3, 5, 5, dtype=np.float16),
            real(4, 3, 3, 3, dtype=np.float16),
            tolerance=2e-3,
        ),
        "integer": single(
            "ConvInteger", u8(2, 4, 7, 6), u8(6, 2, 3, 3), u8(), u8(), group=2, pads=[1, 0, 2, 1]
        ),
        "quantised": single(
            "QLinearConv",
            u8(1, 4, 7, 6),
            scales(),
            u8(),
            i8(20, 4, 3, 3),
            scales(20),
            np.zeros(20, np.int8),
            np.float32(0.5),
            u8(),
            whole(20, dtype=np.int32),
            stored=range(1, 9),
            pads=[1] * 4,
        ),
    }


@case
def early_opset():
    x = real(2, 3, 4, 5)
    return {
        "softmax": single("Softmax", x, axis=2, opset=11),
        "squeeze": single("Squeeze", real(1, 3, 1), axes=[-1], opset=11),
        "split": single("Split", x, outputs="a b", split=[1, 3], axis=2, opset=11),
        "slice": single("Slice", x, starts=[1], ends=[9], axes=[3], opset=9),
        "pad": single("Pad", x, pads=[0, 0, 1, 0, 0, 0, 0, 2], value=1.5, opset=10),
        "clip": single("Clip", x, min=-0.5, opset=10),
        "upsample": single(
            "Upsample", x, np.float32([1, 1, 2, 1.5]), stored=[1], mode="linear", opset=9
        ),
        "sum": single("ReduceSum", x, axes=[0, -1], keepdims=0, opset=11),
    }


@case
def recurrent():
    def layer(op, gates, outputs="y h", extra=(), **attributes):
        weights = real(2, gates * 5, 4), real(2, gates * 5, 5), real(2, gates * 10)
        arrays = real(6, 3, 4), *weights, i32(6, 2, 4), real(2, 3, 5), *extra
        return single(
            op, *arrays, outputs=outputs, hidden_size=5, direction="bidirectional", **attributes
        )

    return {
        "lstm": layer("LSTM", 4, "y h c", [real(2, 3, 5), real(2, 15)]),
        "lstm coupled": layer("LSTM", 4, input_forget=1, clip=0.7),
        "gru": layer("GRU", 3),
        "gru late reset": layer("GRU", 3, linear_before_reset=1),
        "rnn": layer("RNN", 1, activations=["LeakyRelu", "Softsign"], activation_alpha=[0.1]),
    }


@case
def layers():
    x, row = real(2, 3, 16), real(16)
    ids = whole(2, 3, high=9, dtype=np.int32)
    tables = real(9, 16), real(5, 16), real(2, 16)
    return {
        "skip": single(
            "ms.SkipLayerNormalization",
            x,
            real(2, 3, 16),
            row,
            real(16),
            real(16),
            outputs="y - - sum",
        ),
        "skip rms": single(
            "ms.SkipSimplifiedLayerNormalization",
            x,
            real(3, 16),
            row,
            real(16),
            outputs="y - - sum",
        ),
        "rms": single("SimplifiedLayerNormalization", x, row),
        "embed": single(
            "ms.EmbedLayerNormalization",
            ids,
            ids % 2,
            *tables,
            row,
            real(16),
            i32([1, 1, 0], [1, 1, 1]),
            outputs="y n sum",
            stored=range(2, 7),
        ),
        "gelu": single("ms.Gelu", x),
        "bias gelu": single("ms.BiasGelu", x, row),
        "fast gelu": single("ms.FastGelu", x, row),
        "quick gelu": single("ms.QuickGelu", x),
    }


@case
def attention():
    x, weights, bias = real(2, 3, 16), real(16, 48), real(48)
    mask, past = i32([1, 1, 1, 0, 1], [0, 1, 1, 1, 1]), real(2, 2, 2, 2, 8)
    q, k, v = real(2, 3, 16), real(2, 5, 16), real(2, 5, 8)
    return {
        "bert": single("ms.Attention", x, weights, bias, i32(3, 2), num_heads=2),
        "left padded": single("ms.Attention", x, weights, bias, i32(3, 3, 1, 0), num_heads=2),
        "uneven": single(
            "ms.Attention",
            x,
            weights,
            bias,
            None,
            None,
            real(1, 2, 3, 3),
            num_heads=2,
            qkv_hidden_sizes=[12, 12, 24],
        ),
        "gpt": single(
            "ms.Attention",
            x,
            weights,
            bias,
            mask,
            past,
            outputs="y p",
            num_heads=2,
            unidirectional=1,
        ),
        "quantised": single(
            "ms.QAttention",
            u8(2, 3, 16),
            i8(16, 48),
            bias,
            scales() / 2,
            scales() / 2,
            i32(3, 2),
            u8(),
            i8(),
            num_heads=2,
        ),
        "cross": single(
            "ms.MultiHeadAttention",
            q,
            k,
            v,
            real(40),
            mask,
            real(2, 1, 3, 5),
            num_heads=2,
            scale=0.3,
        ),
        "encoder": single(
            "ms.MultiHeadAttention", q, real(2, 2, 5, 8), real(2, 2, 5, 8), bias, num_heads=2
        ),
        "past": single(
            "ms.MultiHeadAttention",
            q,
            x,
            -x,
            bias,
            None,
            None,
            *past,
            outputs="y k v",
            num_heads=2,
            unidirectional=1,
        ),
    }


@case
def grouped():
    cosines, sines = real(12, 8), real(12, 8)

    def layer(new, room, lengths, *extra, packs=False, **attributes):
        count = len(lengths)
        q, k, v = real(count, new, 64), real(count, new, 32), real(count, new, 32)
        arrays = [np.concatenate([q, k, v], 2), None, None] if packs else [q, k, v]
        past = real(2, count, 2, room, 16)
        for row, length in enumerate(lengths):
            past[:, row, :, length - new :] = 0
        arrays += [*past, i32(*lengths) - 1, np.int32(max(lengths)), *extra]
        return single(
            "ms.GroupQueryAttention",
            *arrays,
            outputs="y k v",
            num_heads=4,
            kv_num_heads=2,
            **attributes,
        )

    x, ids = real(2, 3, 32), whole(2, 3, high=12)
    return {
        "prompt": layer(5, 0, [5, 5], cosines, sines, do_rotary=1),
        "token": layer(1, 6, [7, 4], cosines, sines, do_rotary=1, rotary_interleaved=1, packs=True),
        "shared cache": layer(1, 10, [7, 4], softcap=2.0, smooth_softmax=1),
        "window": layer(3, 4, [7], local_window_size=2),
        "sinks": layer(2, 3, [5], None, None, None, real(1, 4, 2, 5), real(4)),
        "rotary": single("ms.RotaryEmbedding", x, ids, cosines, sines),
        "rotary from": single(
            "ms.RotaryEmbedding",
            real(2, 2, 3, 20),
            np.array([4]),
            cosines,
            sines,
            interleaved=1,
            num_heads=2,
            rotary_embedding_dim=16,
        ),
    }


@case
def quantised():
    def packed(rows, depth, bits, zeros):
        blocks = -(-depth // 32)
        arrays = (
            real(2, rows, depth),
            u8(37, blocks, 4 * bits),
            scales(37, blocks),
            zeros,
            None,
            real(37),
        )
        return single(
            "ms.MatMulNBits", *arrays, stored=[1, 2, 3, 5], K=depth, N=37, bits=bits, block_size=32
        )

    def grid():
        return scales(), u8()

    int4 = whole(6, 40, low=-8, high=8).astype(ml_dtypes.int4)
    ids = np.array([[0, -1], [3, 3]])
    return {
        "integers": single("MatMulInteger", u8(2, 21, 70), i8(70, 33), u8(), i8(33), stored=[1, 3]),
        "dynamic": single(
            "ms.DynamicQuantizeMatMul", real(3, 70), i8(70, 33), scales(33), i8(33), real(33)
        ),
        "to float": single(
            "ms.MatMulIntegerToFloat",
            u8(3, 70),
            i8(70, 33),
            scales(1),
            scales(33),
            u8(1),
            None,
            real(33),
        ),
        "gemm": single(
            "ms.QGemm",
            u8(3, 70),
            *grid(),
            i8(9, 70),
            scales(9),
            i8(9),
            whole(9, dtype=np.int32),
            transB=1,
        ),
        "add": single("ms.QLinearAdd", u8(2, 9), *grid(), u8(9), *grid(), *grid()),
        "mul": single("ms.QLinearMul", u8(2, 9), *grid(), u8(9), *grid(), *grid()),
        "pool": single("ms.QLinearGlobalAveragePool", u8(2, 3, 4, 5), *grid(), *grid()),
        "4 bits": packed(1, 320, 4, None),
        "4 bits with zeros": packed(20, 80, 4, u8(37, 2)),
        "4 bits with float zeros": packed(2, 64, 4, real(37, 2) + 8),
        "8 bits": packed(3, 96, 8, u8(37, 3)),
        "2 bits": packed(3, 96, 2, None),
        "blocks": single("DequantizeLinear", int4, scales(6, 3), stored=[0], axis=1, block_size=16),
        "gather int4": single(
            "ms.GatherBlockQuantized",
            int4,
            ids,
            scales(6, 3),
            int4[:, :3].copy(),
            stored=[0, 2, 3],
            block_size=16,
        ),
        "gather bytes": single(
            "ms.GatherBlockQuantized", u8(6, 16), ids, scales(6, 2), stored=[0, 2], block_size=16
        ),
    }


@case
def spectra():
    def frames(length):
        return single("STFT", real(2, 90, 1), np.int64(5), real(length), stored=[1, 2])

    return {"short": frames(20), "long": frames(40)}


def body(nodes, inputs, outputs, weights=None):
    return graph_of(nodes, inputs, outputs.split(), weights)


@case
def nested():
    step = {"i": np.int64(0), "go": np.bool_(True), "state": real(1, 1)}
    grow = body([node("MatMul", "state w", "p"), node("Tanh", "p", "a")], {}, "a")
    shrink = body(
        [node("Mul", "state half", "q"), node("Add", "q x", "b")],
        {},
        "b",
        {"half": np.float32(0.5)},
    )
    loop = [
        node("Mod", "i two", "rest"),
        node("Cast", "rest", "is_odd", to=TensorProto.BOOL),
        node("If", "is_odd", "next", then_branch=grow, else_branch=shrink),
        node("Less", "i last", "again"),
        node("ReduceSum", "next", "total", keepdims=0),
    ]
    nodes = [node("Loop", "most start x", "y totals", body=body(loop, step, "again next total"))]
    feeds = {"x": real(2, 64), "most": np.int64(9), "last": np.int64(4)}
    weights = {"w": real(64, 64), "two": np.int64(2), "start": np.bool_(True)}
    scanned = body(
        [node("Add", "s item", "t"), node("Neg", "t", "u")], {"s": real(1), "item": real(1)}, "t u"
    )
    return {
        "loop": Case(nodes, feeds, weights),
        "loop of none": Case(nodes, feeds | {"most": np.int64(0)}, weights),
        "scan": single(
            "Scan",
            real(3),
            real(3, 5),
            outputs="last all",
            body=scanned,
            num_scan_inputs=1,
            scan_input_axes=[1],
            scan_input_directions=[1],
            scan_output_axes=[-1],
            scan_output_directions=[1],
        ),
    }


@case
def sequences():
    appended = body(
        [
            node("SequenceAt", "rows i", "row"),
            node("SequenceInsert", "so_far row zero", "more"),
            node("Identity", "go", "again"),
        ],
        {"i": np.int64(0), "go": np.bool_(True)},
        "again more",
    )
    appended.input.append(helper.make_tensor_sequence_value_info("so_far", TensorProto.FLOAT, None))
    nodes = [
        node("SplitToSequence", "x", "rows", keepdims=0),
        node("SequenceLength", "rows", "count"),
        node("SequenceEmpty", "", "none"),
        node("Loop", "count - none", "reversed", body=appended),
        node("SequenceErase", "reversed", "fewer"),
        node("ConcatFromSequence", "fewer", "y", axis=-1, new_axis=1),
    ]
    return Case(nodes, {"x": real(4, 3)}, {"zero": np.int64(0)})


@case
def shapes_from_data():
    nodes = [
        node("Greater", "x zero", "is_positive"),
        node("NonZero", "is_positive", "places"),
        node("Transpose", "places", "rows"),
        node("GatherND", "x rows", "values"),
        node("ReduceMax", "lengths", "longest", keepdims=0),
        node("Range", "start longest step", "range"),
        node("Gather", "values range", "y"),
    ]
    weights = {"zero": np.float32(0), "start": np.int64(0), "step": np.int64(1)}
    return Case(nodes, {"x": real(5, 6), "lengths": np.array([2, 4, 3])}, weights)
