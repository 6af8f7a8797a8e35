"""SHA-256 of the workloads' trained weights. docs/contract.md says when one may change."""

AFTER_100_STEPS = {
    "mlp": "04e4f933e01bd9031631aebba7ffbb922fa4a2e3d0d9ca9876e8674b8347fe2b",
    "mlp_cubic": "25855b42092af177b89460d083db9d3a1cd03c28d6e9442b7ebace93f9e66a1a",
}

AFTER_5_EPOCHS = {
    "mlp": "cb2053c04339fdd37beb9356acfa6bceda81d02b3926d229912bea78b7e8ce0a",
    "mlp_cubic": "a871aab70cde8c23a309bff664909bcde331f949c5d234dd68da00298caccece",
}
