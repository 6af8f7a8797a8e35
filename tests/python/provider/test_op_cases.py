"""The models of op_cases.py against stock ONNX Runtime, their pins, and the TensorFlow plug-in."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import sessions
from op_cases import CASES, Case, real, single

PINS = dict(
    line.rsplit(" ", 1) for line in Path(__file__).with_name("digests.txt").read_text().splitlines()
)


def run(case, device="cpu"):
    return sessions.run(sessions.ours(case.model(), device), case.feeds)


@pytest.mark.parametrize("name", CASES)
def test_a_case_gives_stocks_values_and_its_pinned_bits(name):
    case = CASES[name]
    results = run(case)
    sessions.assert_close(
        results, sessions.run(sessions.stock(case.model()), case.feeds), case.tolerance
    )
    assert sessions.digest(results) == PINS.get(name)


@pytest.mark.parametrize("setting", ["SAMEBITS_FUSION=0", "SAMEBITS_CPU=reference"])
def test_every_case_gives_its_pin_by_the_plain_paths(monkeypatch, setting):
    monkeypatch.setenv(*setting.split("="))
    assert {name: sessions.digest(run(case)) for name, case in CASES.items()} == PINS


def test_a_weight_gives_the_bits_of_an_input():
    for name, case in CASES.items():
        if name.startswith(("product", "convolution")):
            assert (
                sessions.digest(run(Case(case.nodes, case.feeds | case.weights))) == PINS[name]
            ), name


def test_a_vocoders_phase_of_a_steady_signal_is_no_nan():
    window = (0.5 - np.cos(np.arange(20) * np.pi / 10) / 2).astype(np.float32)
    signals = np.repeat(real(200, 1, 1) / 4 + 0.5, 20, axis=1)
    [spectra] = run(single("STFT", signals, np.int64(5), window))
    assert (spectra != 0).any(axis=-1).all()


def test_packed_attention_inputs_give_the_bits_of_separate_ones():
    """Stock has no CPU kernel for them."""
    packed = real(2, 3, 2, 3, 8)
    q, k, v = (packed[:, :, :, i].reshape(2, 3, 16) for i in range(3))
    forms = [(q, k, v), (q, packed[:, :, :, 1:]), (packed,)]
    results = [run(single("ms.MultiHeadAttention", *each, num_heads=2)) for each in forms]
    assert len(set(map(sessions.digest, results))) == 1


@pytest.mark.onnx
@pytest.mark.parametrize("name", CASES)
def test_a_case_gives_its_pin_on_the_gpu(name):
    assert sessions.digest(run(CASES[name], "gpu")) == PINS[name]


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_an_op_that_tensorflow_has_gives_the_plug_ins_bits_in_one_process(tf, dtype):
    x, w, m, v = (
        real(*shape, dtype=dtype) for shape in [(2, 9, 8, 40), (3, 3, 40, 64), (40, 70), (40,)]
    )
    variance = np.abs(v).astype(np.float32)
    nchw = x.transpose(0, 3, 1, 2)

    def first(y):
        return tf.transpose(y, [0, 3, 1, 2])

    window = {"kernel_shape": [3, 3], "auto_pad": "SAME_UPPER"}
    with tf.device("/CPU:0"):
        pairs = [
            (single("MatMul", x, m, stored=[1]), tf.matmul(x, m)),
            (
                single("Conv", nchw, w.transpose(3, 2, 0, 1), stored=[1], opset=22, **window),
                first(tf.nn.conv2d(x, w, 1, "SAME")),
            ),
            (
                single("AveragePool", nchw, opset=22, **window),
                first(tf.nn.avg_pool2d(x, 3, 1, "SAME")),
            ),
            (
                single("BatchNormalization", nchw, *[variance] * 4, epsilon=1e-3),
                first(tf.compat.v1.nn.fused_batch_norm(x, *[variance] * 4, is_training=False)[0]),
            ),
            (
                single(
                    "Resize", nchw, None, None, np.array([2, 40, 13, 5]), stored=[3], mode="linear"
                ),
                first(tf.cast(tf.image.resize(x, [13, 5]), dtype)),
            ),
            (single("Softmax", x), tf.nn.softmax(x)),
            (single("LogSoftmax", x), tf.nn.log_softmax(x)),
            (single("ReduceMean", x, np.array([1, 3]), keepdims=0), tf.reduce_mean(x, [1, 3])),
            (single("CumSum", x, np.int64(3)), tf.cumsum(x, 3)),
            (single("Pow", np.abs(x), v), tf.pow(np.abs(x), v)),
            (single("Sum", x, v, -x * x), tf.add_n([x, np.broadcast_to(v, x.shape), -x * x])),
            *(
                (single(op, x, opset=22), getattr(tf.nn, op.lower())(x))
                for op in ("Elu", "Selu", "Softplus", "Tanh")
            ),
        ]
    for case, expected in pairs:
        assert sessions.digest(run(case)) == sessions.digest([expected.numpy()]), case.nodes[
            0
        ].op_type
