"""SHA-256 of the workloads' trained weights. docs/contract.md says when one may change."""

AFTER_100_STEPS = {
    "mlp": "04e4f933e01bd9031631aebba7ffbb922fa4a2e3d0d9ca9876e8674b8347fe2b",
    "mlp_cubic": "PIN_CUBIC_100",
}

AFTER_5_EPOCHS = {
    "mlp": "PIN_MLP_5",
    "mlp_cubic": "PIN_CUBIC_5",
}
