"""The cases of `make bench BENCH=family_probes`: ordinary sizes of the op families that probes.py
leaves out. Importing this module adds them to its PROBES, and NAMES lists them."""

import functools
from typing import Any

import tensorflow as tf
from keras import layers
from probes import PROBES, Function, floats, ints, layer, op

_EARLIER = set(PROBES)
MILLION = (1000, 1000)
IMAGES = (8, 224, 224, 3)
MAPS = (8, 56, 56, 64)


def typed(dtype: str, *shape: int) -> Function:
    return functools.partial(floats, *shape, dtype=dtype)


def below(stop: int, *shape: int, dtype: str = "int32") -> Function:
    return functools.partial(ints, stop, *shape, dtype=dtype)


# Functions, comparisons and casts.
for _name, _function in {
    "tan": tf.tan,
    "sinh": tf.sinh,
    "asinh": tf.asinh,
    "asin": lambda x: tf.asin(x / 8),
    "expm1": tf.math.expm1,
    "erfinv": lambda x: tf.math.erfinv(x / 8),
    "gelu": tf.nn.gelu,
    "gelu_tanh": lambda x: tf.nn.gelu(x, approximate=True),
    "swish": tf.nn.silu,
    "selu": tf.nn.selu,
    "leaky_relu": tf.nn.leaky_relu,
    "clip": lambda x: tf.clip_by_value(x, -1, 1),
    "sign": tf.sign,
    "is_finite": lambda x: tf.reduce_all(tf.math.is_finite(x)),
    "where": lambda x: tf.where(x > 0, x, 0.1),
    "power_fraction": lambda x: tf.abs(x) ** 0.45,
    "cast_to_float16": lambda x: tf.cast(x, "float16"),
    "cast_to_bfloat16": lambda x: tf.cast(x, "bfloat16"),
    "cast_to_int8": lambda x: tf.cast(x, "int8"),
    "cast_to_int64": lambda x: tf.cast(x, "int64"),
    "cast_to_float64": lambda x: tf.cast(x, "float64"),
}.items():
    op(_name, _function, MILLION)
op("atan2", tf.atan2, MILLION, (1000,))
op("add_float16", tf.add, *[typed("float16", *MILLION)] * 2)
op("multiply_bfloat16", tf.multiply, *[typed("bfloat16", *MILLION)] * 2)
op("tanh_float16", tf.tanh, typed("float16", *MILLION))
op("sigmoid_float64", tf.sigmoid, typed("float64", *MILLION))
op("power_float64", lambda x: tf.abs(x) ** 1.7, typed("float64", 300000))
op("cast_from_int64", lambda i: tf.cast(i, "float32"), below(10**9, *MILLION, dtype="int64"))
op("floormod_int64", lambda i: i % 1009, below(10**12, *MILLION, dtype="int64"))
op("multiply_int64", lambda i: i * i, below(10**9, *MILLION, dtype="int64"))
op("equal_int64", lambda i: i == 3, below(9, *MILLION, dtype="int64"))
op("xor_uint8", lambda i: i ^ i[0], below(255, 4000, 1000, dtype="uint8"))
op("logical_and", tf.logical_and, *[below(2, 4000, 1000, dtype="bool")] * 2)
op("add_n", lambda *terms: tf.add_n(terms), *[(500, 500)] * 8)

# Reductions.
op("product_rows", lambda x: tf.reduce_prod(x, 1), MILLION)
op("max_axis_0", lambda x: tf.reduce_max(x, 0), MILLION)
op("argmax_axis_0", lambda x: tf.argmax(x, 0), MILLION)
op("argmax_10_classes", lambda x: tf.argmax(x, 1), (100000, 10))
op("argmin_int32", lambda i: tf.argmin(i, 1), below(10**6, *MILLION))
op("argmax_float16", lambda x: tf.argmax(x, 1), typed("float16", 16, 50000))
op("any_rows", lambda b: tf.reduce_any(b, 1), below(2, 4000, 1000, dtype="bool"))
op("sum_int64", tf.reduce_sum, below(100, *MILLION, dtype="int64"))
op("sum_float16", lambda x: tf.reduce_sum(x, 1), typed("float16", *MILLION))
op("count_nonzero", tf.math.count_nonzero, MILLION)
op("logsumexp", lambda x: tf.reduce_logsumexp(x, 1), MILLION)
op("moments_channels", lambda x: tf.nn.moments(x, [0, 1, 2]), IMAGES)
op("l2_normalize", lambda x: tf.math.l2_normalize(x, 1), (8000, 128))
op("softmax_axis_0", lambda x: tf.nn.softmax(x, 0), MILLION)
op("log_softmax_vocabulary", tf.nn.log_softmax, (32, 30000))
op("softmax_float64", tf.nn.softmax, typed("float64", 500, 1000))
op("sigmoid_cross_entropy", tf.nn.sigmoid_cross_entropy_with_logits, MILLION, MILLION)
op("global_norm", lambda *parts: tf.clip_by_global_norm(parts, 1.0), *[(256, 256)] * 16)

# Products.
op("matmul_float16", tf.matmul, *[typed("float16", 512, 512)] * 2)
op("matmul_bfloat16", tf.matmul, *[typed("bfloat16", 512, 512)] * 2)
op(
    "matmul_int8",
    lambda a, b: tf.matmul(a, b, output_type=tf.int32),
    below(100, 1, 256, 512, dtype="int8"),
    below(100, 512, 512, dtype="int8"),
)
op("matmul_4_rows", tf.matmul, (4, 1024), (1024, 4096))
op(
    "matmul_4_rows_transposed",
    functools.partial(tf.matmul, transpose_b=True),
    (4, 768),
    (8000, 768),
)
op("matmul_to_3", tf.matmul, (300000, 3), (3, 3))
op("matmul_gram_tall", lambda a: tf.matmul(a, a, transpose_a=True), (200000, 8))
op("matvec_float64", tf.linalg.matvec, typed("float64", *MILLION), typed("float64", 1000))
op("matmul_batch_8x8", tf.matmul, (10000, 8, 8), (10000, 8, 8))
op("matmul_batch_32x32", tf.matmul, (1000, 32, 32), (1000, 32, 32))
op("einsum_heads", functools.partial(tf.einsum, "bqhd,bkhd->bhqk"), *[(8, 128, 8, 32)] * 2)
op("cross", tf.linalg.cross, (300000, 3), (300000, 3))
op("qr_batch_8x8", tf.linalg.qr, (2000, 8, 8))
op("determinant_batch_3x3", tf.linalg.det, (20000, 3, 3))

# Orders, scans and searches.
op("sort_long", tf.sort, (500000,))
op("argsort_rows", tf.argsort, (500, 1000))
op("top_50_of_vocabulary", lambda x: tf.math.top_k(x, 50), (16, 50000))
op("top_5_of_1000", lambda x: tf.math.top_k(x, 5), MILLION)
op("cumsum_int32_rows", lambda i: tf.cumsum(i, 1), below(2, 8000, 128))
op("cumsum_short_rows", lambda x: tf.cumsum(x, 1), (125000, 8))
op("bucketize", lambda x: tf.raw_ops.Bucketize(input=x, boundaries=[-1, 0, 0.5, 1]), MILLION)

# Moves, inside a function that also computes.
_BORDER = [[0, 0], [2, 2], [2, 2], [0, 0]]
op("pad", lambda x: tf.pad(x, _BORDER) + 1, IMAGES)
op("pad_reflect", lambda x: tf.pad(x, _BORDER, "REFLECT") + 1, IMAGES)
op("flip", lambda x: tf.reverse(x, [2]) + 1, IMAGES)
op("roll", lambda x: tf.roll(x, [3, 3], [1, 2]) + 1, MAPS)
op("every_second_pixel", lambda x: x[:, ::2, ::2] + 1, IMAGES)
op("stack_last", lambda x: tf.stack([x, x + 1, x + 2], -1), (600, 600))
op("transpose_matrix", lambda x: tf.transpose(x) + 1, (1500, 1500))
op("depth_to_space", lambda x: tf.nn.depth_to_space(x, 4) + 1, (4, 96, 96, 48))
op("band_part", lambda x: tf.linalg.band_part(x, -1, 0) + 1, (16, 256, 256))
op("diagonal", lambda x: tf.linalg.diag(x) + 1, (1000, 32))
op("gather_rows", lambda x, i: tf.gather(x, i) + 1, (30000, 64), below(30000, 20000))
op(
    "gather_batched",
    lambda x, i: tf.gather(x, i, batch_dims=1) + 1,
    MILLION,
    below(1000, 1000, 500),
)
op("range", lambda x: tf.range(1000000.0) * x, ())

# Scatters and sparse tensors.
op("scatter_add_rows", tf.tensor_scatter_nd_add, (10000, 64), below(10000, 20000, 1), (20000, 64))
op(
    "segment_max_rows",
    lambda x, i: tf.math.unsorted_segment_max(x, i, 5000),
    (50000, 32),
    below(5000, 50000),
)
op(
    "bincount_weighted",
    lambda i, x: tf.math.bincount(i, x, minlength=256),
    below(256, 1000000),
    (1000000,),
)


def _sparse_product(indices: Any, values: Any, dense: Any) -> Any:
    return tf.sparse.sparse_dense_matmul(tf.SparseTensor(indices, values, (5000, 5000)), dense)


op("sparse_matmul", _sparse_product, below(5000, 100000, 2, dtype="int64"), (100000,), (5000, 32))

# Layers.
layer("conv_1x1", lambda: layers.Conv2D(64, 1), MAPS)
layer("conv_stem", lambda: layers.Conv2D(32, 7, 2, "same"), (2, 224, 224, 3))
layer("conv_dilated", lambda: layers.Conv2D(32, 3, dilation_rate=4), (2, 56, 56, 32))
layer("conv_4_channels", lambda: layers.Conv2D(4, 3), (8, 128, 128, 4))
layer("conv_transposed", lambda: layers.Conv2DTranspose(32, 4, 2, "same"), (4, 32, 32, 64))
layer("conv_separable", lambda: layers.SeparableConv2D(64, 3), (4, 56, 56, 64))
layer("depthwise_1d", lambda: layers.DepthwiseConv1D(31), (4, 500, 128))
layer("average_pool_2", lambda: layers.AveragePooling2D(2), MAPS)
layer("average_pool_3d", lambda: layers.AveragePooling3D(2), (2, 32, 32, 32, 16))
layer("max_pool_3d", lambda: layers.MaxPooling3D(2), (2, 32, 32, 32, 16))
layer("global_max_pool", layers.GlobalMaxPooling2D, MAPS)
layer("batch_norm_3_channels", layers.BatchNormalization, IMAGES)
layer("group_norm", lambda: layers.GroupNormalization(8), MAPS)
layer("prelu", lambda: layers.PReLU(shared_axes=[1, 2]), MAPS)
layer("simple_rnn", lambda: layers.SimpleRNN(64), (16, 200, 8))
layer("bidirectional_gru", lambda: layers.Bidirectional(layers.GRU(64)), (16, 100, 32))
layer("conv_lstm", lambda: layers.ConvLSTM2D(8, 3), (2, 6, 32, 32, 1))
layer("embedding_adam", lambda: layers.Embedding(20000, 64), below(20000, 32, 100), "adam")
layer("dense_adafactor", lambda: layers.Dense(1000), (8, 1000), "adafactor")

# Images and draws.
op("rgb_to_hsv", tf.image.rgb_to_hsv, (512, 512, 3))
op("adjust_hue", lambda x: tf.image.adjust_hue(x, 0.1), (512, 512, 3))
op("adjust_contrast", lambda x: tf.image.adjust_contrast(x, 1.2), IMAGES)
op("standardise_images", tf.image.per_image_standardization, IMAGES)
op("sobel", tf.image.sobel_edges, (4, 224, 224, 3))
op("uniform_draws", lambda: tf.random.uniform(MILLION))
op("integer_draws", lambda: tf.random.uniform(MILLION, 0, 1000, tf.int32))
op("normal_float64", lambda: tf.random.normal([300000], dtype=tf.float64))
op("categorical_actions", lambda x: tf.random.categorical(x, 1), (50000, 6))
op("shuffle", tf.random.shuffle, (200000, 4))

__all__ = ["NAMES", "PROBES"]
NAMES = [name for name in PROBES if name not in _EARLIER]
