"""The cases of `make bench BENCH=probes`: ordinary ops and layers at unusual but real shapes.

Each entry of PROBES makes its inputs, and returns the call to time.
"""

import functools
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

Call = Callable[[], object]
Function = Callable[..., Any]
# A shape, for float32 noise, or a function that gives the argument.
Maker = tuple[int, ...] | Callable[[], Any]

PROBES: dict[str, Callable[[], Call]] = {}


def floats(*shape: int, dtype: str = "float32") -> Any:
    values = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    return tf.cast(values, dtype)


def ints(stop: int, *shape: int, dtype: str = "int32") -> Any:
    return tf.constant(np.random.default_rng(0).integers(stop, size=shape).astype(dtype))


def op(name: str, function: Function, *makers: Maker, eager: bool = False) -> None:
    def prepare() -> Call:
        arguments = [maker() if callable(maker) else floats(*maker) for maker in makers]
        call = function if eager else tf.function(function, autograph=False)
        return lambda: call(*arguments)

    PROBES[name] = prepare


def layer(name: str, make: Function, data: Maker, optimizer: str = "", train: bool = True) -> None:
    """Forward and backward through one layer, and an update if an optimizer is named."""

    def prepare() -> Call:
        x = data() if callable(data) else floats(*data)
        model = make()
        model(x)
        weights = model.trainable_variables
        updater = optimizer and keras.optimizers.get(optimizer)

        @tf.function(autograph=False)
        def step(x: Any) -> Any:
            if not train:
                return model(x)
            with tf.GradientTape() as tape:
                sources = list(weights)
                if x.dtype.is_floating:
                    tape.watch(x)
                    sources.append(x)
                loss = tf.reduce_sum(tf.square(model(x, training=True)))
            gradients = tape.gradient(loss, sources)
            if updater:
                return updater.apply(gradients[: len(weights)], weights)
            return gradients

        return lambda: step(x)

    PROBES[name] = prepare


# Products.
op("matmul_tall_to_1", tf.matmul, (100000, 32), (32, 1))
op("matmul_outer", tf.matmul, (2000, 1), (1, 2000))
op("matmul_dot", tf.matmul, (1, 2000000), (2000000, 1))
op("matmul_batch_4x4_vector", tf.linalg.matvec, (50000, 4, 4), (50000, 4))
op(
    "matmul_decode_attention",
    lambda q, k: tf.matmul(q, k, transpose_b=True),
    (32, 1, 64),
    (32, 1024, 64),
)
op("matmul_float64", tf.matmul, *[lambda: floats(512, 512, dtype="float64")] * 2)
op("einsum_rowwise_dot", lambda a, b: tf.einsum("ij,ij->i", a, b), (100000, 16), (100000, 16))
op("solve_512", tf.linalg.solve, (512, 512), (512, 1))
op("solve_1024", tf.linalg.solve, (1024, 1024), (1024, 1))
op(
    "solve_float64_512",
    tf.linalg.solve,
    lambda: floats(512, 512, dtype="float64"),
    lambda: floats(512, 1, dtype="float64"),
)
op("inverse_1000", tf.linalg.inv, (1000, 1000))
op("inverse_batch_3x3", tf.linalg.inv, (20000, 3, 3))
op("qr_1024", tf.linalg.qr, (1024, 1024))

# One token against a vocabulary, as a language model decodes.
op(
    "head_bfloat16",
    lambda x, w: tf.matmul(x, tf.transpose(w)),
    lambda: floats(1, 768, dtype="bfloat16"),
    lambda: floats(20011, 768, dtype="bfloat16"),
)
op(
    "head_float16",
    lambda x, w: tf.matmul(x, tf.transpose(w)),
    lambda: floats(1, 768, dtype="float16"),
    lambda: floats(20011, 768, dtype="float16"),
)
op(
    "head_int8",
    lambda x, w: tf.matmul(x, w, output_type=tf.int32),
    lambda: ints(100, 1, 1, 768, dtype="int8"),
    lambda: ints(100, 768, 20011, dtype="int8"),
)

# Orders and scans.
op("argsort_short_rows", tf.argsort, (50000, 8))
op("top_1", lambda x: tf.math.top_k(x, 1), (2000, 1000))
op("top_2_of_8", lambda x: tf.math.top_k(x, 2), (100000, 8))
op("argmax_vocabulary", lambda x: tf.argmax(x, 1), (64, 50000))
op("argmax_2_classes", lambda x: tf.argmax(x, -1), (4, 512, 512, 2))
op("in_top_k", lambda x, y: tf.math.in_top_k(y, x, 5), (1000, 1000), lambda: ints(1000, 1000))
op("searchsorted", tf.searchsorted, lambda: tf.sort(floats(1000)), (500000,))
op("cumsum_long", tf.cumsum, (2000000,))
op("cumsum_axis_0", tf.cumsum, (2000, 1000))
op("cumprod_rays", lambda x: tf.math.cumprod(x, 1, exclusive=True), (16384, 64))

# Reductions and broadcasts.
op("sum_last_3", lambda x: tf.reduce_sum(x, 1), (1000000, 3))
op("sum_middle_axis", lambda x: tf.reduce_sum(x, 1), (10000, 50, 4))
op("sum_alternate_axes", lambda x: tf.reduce_sum(x, (0, 2)), (200, 100, 50, 2))
op("max_last_2", lambda x: tf.reduce_max(x, 1), (1000000, 2))
op("softmax_2_classes", tf.nn.softmax, (500000, 2))
op("softmax_10_classes", tf.nn.softmax, (100000, 10))
op(
    "cross_entropy_3_classes",
    lambda x, y: tf.nn.sparse_softmax_cross_entropy_with_logits(y, x),
    (300000, 3),
    lambda: ints(3, 300000),
)
op("pairwise_distances_3d", lambda a: tf.reduce_sum(tf.square(a[:, None] - a[None]), -1), (1000, 3))
op("add_column_of_2", tf.add, (1000000, 2), (1000000, 1))

# Elementwise.
for _name, _function in {
    "sin": tf.sin,
    "erf": tf.math.erf,
    "softplus": tf.nn.softplus,
    "atan": tf.atan,
    "log1p": tf.math.log1p,
    "rsqrt": tf.math.rsqrt,
    "round": tf.round,
}.items():
    op(_name, _function, lambda: tf.abs(floats(1000000)))
op("power_2", lambda x: x**2, (1000000,), eager=True)
op("power_3", lambda x: x**3, (1000000,))
op("floormod_float", lambda x: x % 6.283, lambda: floats(1000000) * 100)
op("floordiv_float", lambda x: x // 0.3, (1000000,))
op("floordiv_int32", lambda x: x // 7, lambda: ints(10**9, 1000000))
op("exp_float64", tf.exp, lambda: floats(1000000, dtype="float64"))
op("log_float64", tf.math.log, lambda: tf.abs(floats(1000000, dtype="float64")))
op("add_float64", tf.add, *[lambda: floats(1000000, dtype="float64")] * 2)
op("add_uint8", tf.add, *[lambda: ints(100, 4000000, dtype="uint8")] * 2)
op("cast_uint8", lambda x: tf.cast(x, "float32") / 255, lambda: ints(255, 4000000, dtype="uint8"))
op("eager_scalar_add", lambda x: [x + x for _ in range(200)], (1,), eager=True)

# Moves, inside a function that also computes.
op("transpose_to_channels_first", lambda x: tf.transpose(x, (0, 3, 1, 2)) + 1, (8, 224, 224, 3))
op("transpose_to_channels_last", lambda x: tf.transpose(x, (0, 2, 3, 1)) + 1, (8, 3, 224, 224))
op("rgb_to_bgr", lambda x: x[..., ::-1] + 1, (8, 224, 224, 3))
op(
    "concat_200_columns",
    lambda x: tf.concat([c * 2 for c in x], 1),
    lambda: [floats(2048, 1) for _ in range(200)],
)
op("tile_last", lambda x: tf.tile(x, (1, 3)) + 1, (500000, 1))
op("one_hot", lambda i: tf.one_hot(i, 1000) * 0.9, lambda: ints(1000, 4000))
op(
    "gather_last_axis",
    lambda x, i: tf.gather(x, i, axis=1) + 1,
    (2000, 1000),
    lambda: ints(1000, 500),
)
op(
    "gather_nd_pixels",
    lambda x, i: tf.gather_nd(x, i) + 1,
    (512, 512, 3),
    lambda: ints(512, 250000, 2),
)
op(
    "extract_patches",
    lambda x: tf.image.extract_patches(x, [1, 16, 16, 1], [1, 16, 16, 1], [1] * 4, "VALID") + 1,
    (8, 224, 224, 3),
)

# Scatters and segments.
op("bincount", lambda i: tf.math.bincount(i, minlength=256), lambda: ints(256, 2000000))
op("confusion_matrix", lambda i: tf.math.confusion_matrix(i, i, 20), lambda: ints(20, 500000))
op(
    "segment_sum_scalars",
    lambda x, i: tf.math.unsorted_segment_sum(x, i, 1000),
    (1000000,),
    lambda: ints(1000, 1000000),
)
op(
    "segment_sum_float16",
    lambda x, i: tf.math.unsorted_segment_sum(x, i, 1000),
    lambda: floats(1000000, dtype="float16"),
    lambda: ints(1000, 1000000),
)
op(
    "embedding_bag_mean",
    tf.sparse.segment_mean,
    (5000, 128),
    lambda: ints(5000, 200000),
    lambda: tf.sort(ints(1000, 200000)),
)
op("segment_mean_sorted", tf.math.segment_mean, (100000, 16), lambda: tf.sort(ints(10000, 100000)))
op(
    "scatter_nd_scalars",
    lambda i, x: tf.scatter_nd(i, x, (1000, 1000)),
    lambda: ints(1000, 500000, 2),
    (500000,),
)
layer(
    "embedding_1m_sgd", lambda: layers.Embedding(1000000, 16), lambda: ints(1000000, 256, 4), "sgd"
)
layer(
    "embedding_1m_lookup",
    lambda: layers.Embedding(1000000, 16),
    lambda: ints(1000000, 256, 4),
    train=False,
)

# Convolutions and pooling.
layer("conv_rgb_out", lambda: layers.Conv2D(3, 3, padding="same"), (2, 128, 128, 32))
layer("conv_patches_16", lambda: layers.Conv2D(96, 16, 16), (4, 224, 224, 3))
layer("conv1d_long_filter", lambda: layers.Conv1D(1, 401), (4, 16000, 1))
layer("conv3d", lambda: layers.Conv3D(16, 3, padding="same"), (1, 24, 24, 24, 16))
layer("conv3d_transposed", lambda: layers.Conv3DTranspose(16, 2, 2), (1, 16, 16, 16, 32))
layer("conv1d_transposed", lambda: layers.Conv1DTranspose(32, 16, 8, padding="same"), (2, 500, 64))
layer("depthwise_blur_rgb", lambda: layers.DepthwiseConv2D(11), (2, 128, 128, 3))
layer("depthwise_multiplier", lambda: layers.DepthwiseConv2D(3, depth_multiplier=4), (4, 64, 64, 8))
op("ssim", lambda a, b: tf.image.ssim(a, b, 1.0), (2, 128, 128, 3), (2, 128, 128, 3))
layer("max_pool_1_channel", lambda: layers.MaxPooling2D(2), (8, 256, 256, 1))
layer("max_pool_3_stride_2", lambda: layers.MaxPooling2D(3, 2, "same"), (2, 112, 112, 64))
layer(
    "max_pool_3_stride_2_forward",
    lambda: layers.MaxPooling2D(3, 2, "same"),
    (2, 112, 112, 64),
    train=False,
)
layer("max_pool_2", lambda: layers.MaxPooling2D(2), (2, 112, 112, 64))
layer("max_pool_whole_sequence", lambda: layers.MaxPooling1D(1000), (16, 1000, 64))
layer("average_pool_31_stride_1", lambda: layers.AveragePooling2D(31, 1, "same"), (2, 96, 96, 1))
layer(
    "upsample_bilinear", lambda: layers.UpSampling2D(4, interpolation="bilinear"), (2, 64, 64, 21)
)
layer("upsample_nearest", lambda: layers.UpSampling2D(2), (2, 64, 64, 32))
layer("layer_norm_8", layers.LayerNormalization, (50000, 8))
layer("dropout", lambda: layers.Dropout(0.1), (1000, 1000))

# Images.
for _method in ("bilinear", "nearest", "bicubic", "area", "lanczos3"):
    op(
        f"resize_photo_{_method}",
        lambda x, m=_method: tf.image.resize(x, (224, 224), m),
        lambda: ints(255, 1080, 1440, 3, dtype="uint8"),
        eager=True,
    )
op(
    "resize_photo_antialias",
    lambda x: tf.image.resize(x, (224, 224), antialias=True),
    (1080, 1440, 3),
    eager=True,
)
op("resize_up_bilinear", lambda x: tf.image.resize(x, (512, 512)), (4, 128, 128, 3), eager=True)
op("adjust_saturation", lambda x: tf.image.adjust_saturation(x, 1.1), (512, 512, 3))
layer(
    "random_rotation",
    lambda: layers.Lambda(functools.partial(layers.RandomRotation(0.1), training=True)),
    (8, 128, 128, 3),
    train=False,
)

# Draws.
op("categorical_vocabulary", lambda x: tf.random.categorical(x, 1), (16, 50000))
op("truncated_normal", lambda: tf.random.truncated_normal([1000000]))
op("gamma_draws", lambda: tf.random.gamma([100000], 0.4))
op("poisson_draws", lambda x: tf.random.poisson([], x), lambda: tf.abs(floats(100000)) * 20)

# Loops, and shapes that change.
layer("gru_batch_1_inference", lambda: layers.GRU(32), (1, 500, 8), train=False)


def _indexed_loop(x: Any, w: Any) -> Any:
    def body(i: Any, h: Any) -> Any:
        return i + 1, tf.tanh(h @ w + x[i])

    return tf.while_loop(lambda i, h: i < tf.shape(x)[0], body, (0, tf.zeros_like(x[0])))[1]


def _loop_gradient(x: Any, w: Any) -> Any:
    with tf.GradientTape() as tape:
        tape.watch(w)
        loss = tf.reduce_sum(_indexed_loop(x, w))
    return tape.gradient(loss, w)


for _steps in (60, 70, 600):
    op(f"loop_indexed_{_steps}", _indexed_loop, (_steps, 4, 16), (16, 16))
    op(f"loop_gradient_{_steps}", _loop_gradient, (_steps, 4, 16), (16, 16))


def _cell_gradient(x: Any, w: Any) -> Any:
    """A hand-written gated cell, which reads its input by the loop's counter."""

    def body(i: Any, h: Any) -> Any:
        for _ in range(3):
            gate = tf.sigmoid(h @ w + x[i])
            h = gate * h + (1 - gate) * tf.tanh((gate * h) @ w - x[i])
        return i + 1, h

    with tf.GradientTape() as tape:
        tape.watch(w)
        start = (0, tf.zeros_like(x[0]))
        loss = tf.reduce_sum(tf.while_loop(lambda i, h: i < tf.shape(x)[0], body, start)[1])
    return tape.gradient(loss, w)


for _steps in (60, 70):
    op(f"cell_gradient_{_steps}", _cell_gradient, (_steps, 4, 16), (16, 16))


def _lengths(count: int, train: bool) -> Call:
    """One pass over `count` sequence lengths, with two small attention blocks."""
    x = inputs = keras.Input((None, 32))
    for _ in range(2):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 16)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(32)(layers.Dense(64, "gelu")(x)))
    model = keras.Model(inputs, x)

    @tf.function(input_signature=[tf.TensorSpec((1, None, 32))], autograph=False)
    def step(x: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.square(model(x)))
        return tape.gradient(loss, model.trainable_variables) if train else loss

    batches = [floats(1, 4 + i, 32) for i in range(count)]
    return lambda: [step(batch) for batch in batches]


for _count in (60, 70):
    PROBES[f"inference_on_{_count}_lengths"] = functools.partial(_lengths, _count, False)
    PROBES[f"training_on_{_count}_lengths"] = functools.partial(_lengths, _count, True)
