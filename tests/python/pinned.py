"""SHA-256 of the workloads' weights and outputs. docs/contract.md says when one may change."""

AFTER_3_STEPS = {
    "mlp": (
        "3b30f2ee0a17813838404898adec676752570eb6d568f6452c30cf90dd24c2bf",
        "30a57352a05932f9f1e35a18b5fceecab1e1aa8eab6b80ec3d73626740f7c9f9",
    ),
    "mlp_cubic": (
        "53804842ea42df6299ed086a6f53d82d0bf178ff631229f03ce365d905c0b94b",
        "544f83adcd91dccfc4b7ddbbbeeeeca0a64725be79ef0b325d5861c6ac3231a2",
    ),
    "dcgan": (
        "ee2b148c0f9e4f7c422b4dc8f22965df1e1a99077e33491353f530d4394cbe75",
        "a3a9e42cec6df8d54be0435b7f2bcd18c694593e20a8eb9087de47bedf4395ee",
    ),
    "lstm": (
        "59957a204c20af57424bce6c7d9218398e991216d3eb3ad8406240736a6f7f12",
        "ed984a64da6efccc8191edbfc3f2f14a37343276719364275cd23ad56fdade49",
    ),
    "cnn": (
        "a3b06f86d9895b53a863e11be54c6d598b5fb0449344e375f296ec183cfab534",
        "fbbd7b520157fe9bc5c28c5c4fed38d6f15b2e778a2107e58a64488c5c3c4145",
    ),
    "transformer": (
        "ad8596ff4074f11a3e152ae9ff1222a2c11b16a2dee3309ccd24e49b82ddc07c",
        "28f3bcd2aa417191727f9e543fa64482f98cf8a697a6ba21346f0a35b21acc8e",
    ),
}

AFTER_100_STEPS = {
    "mlp": (
        "04e4f933e01bd9031631aebba7ffbb922fa4a2e3d0d9ca9876e8674b8347fe2b",
        "f6953d1bc7439811b56f90d6684bc412b89641d814f35ecfc92b55f80d535a75",
    ),
    "mlp_cubic": (
        "25855b42092af177b89460d083db9d3a1cd03c28d6e9442b7ebace93f9e66a1a",
        "4083fba1775d28fd95cb70fb346b7cb211e7910e826084a8cef8ab2eb5b86990",
    ),
    "dcgan": (
        "44d9126bcc5927b08338745b17b1df8343e0527eeddb293a100e8795c57e21f1",
        "d92f8928061e21bfb9ddf6ec63c584bf610a9401137ef6506791fdf2b2e91977",
    ),
    "lstm": (
        "f69e1c0160cf7bde7c5540adc1e7b0e2117ab82e70aae70fb08b6efb5c962164",
        "2c8f2d450a1f1066191b56263372af5c077fe4f4bff14e2d501ab406ad6e5729",
    ),
    "cnn": (
        "592316a4f4a84d5e37799baa4f1481ca1f1dd2800f4f351f90ed294e5160d01e",
        "e92cf3accae665381dfb58805a201ffc73ee3a79caa016358ead739cc0c4783e",
    ),
    "transformer": (
        "9f5431a457b89d2919a17a038a6be5e8a8b2485a3f215c8a1b3c5469adae3a2e",
        "9d72df32f08f57b71e55dbe511f7e7f178b1cc4bc41d4a2b055eac43cc813984",
    ),
}

# Of the weights alone.
AFTER_5_EPOCHS = {
    "mlp": "cb2053c04339fdd37beb9356acfa6bceda81d02b3926d229912bea78b7e8ce0a",
    "mlp_cubic": "a871aab70cde8c23a309bff664909bcde331f949c5d234dd68da00298caccece",
}
