"""The same bits from TensorFlow on every device.

Installing the package is enough: it starts when TensorFlow is imported.
"""

__version__ = "0.1.0"
# The version of docs/contract.md, which fixes the bits.
CONTRACT = 1
