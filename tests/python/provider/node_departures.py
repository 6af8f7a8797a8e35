"""The node tests of ONNX that the provider runs to another value, by a pattern of their names."""

DEPARTURES = {
    r"bernoulli|training_dropout(_default)?(_mask)?$": "they expect the draws of NumPy's generator",
    r"(logsoftmax_small_log_probability|sce_small_loss)_float(32|64)|logsoftmax_sm.*16.*expanded": (
        "they expect log1p of the other classes' sum, to a relative bound. The contract has "
        "TensorFlow's (x - m) - log(s), which is within one rounding of 1 in absolute terms"
    ),
    r"dft(_axis)?(_opset19)?$": (
        "they allow 1e-7 where the exact result is 0, among results of up to 950 in float32"
    ),
    r"attention_4d_causal_fp16_expanded": "a float16 is one step off, since each op rounds",
    r"averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "it counts taps that ceil_mode puts past the padding. The other tests and stock do not"
    ),
}
