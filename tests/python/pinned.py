"""SHA-256 of the workloads' weights and outputs. docs/contract.md says when one may change."""

AFTER_3_STEPS = dict.fromkeys(["mlp", "mlp_cubic", "dcgan", "lstm", "cnn", "transformer"])
AFTER_100_STEPS = AFTER_3_STEPS

# Of the weights alone.
AFTER_5_EPOCHS = {
    "mlp": "cb2053c04339fdd37beb9356acfa6bceda81d02b3926d229912bea78b7e8ce0a",
    "mlp_cubic": "a871aab70cde8c23a309bff664909bcde331f949c5d234dd68da00298caccece",
}
