"""An ONNX Runtime execution provider that gives the same bits on every CPU and GPU.

Use `InferenceSession` in place of ONNX Runtime's own.
"""

from onnxruntime_ep_samebits import placement
from onnxruntime_ep_samebits.native import (
    get_ep_name,
    get_ep_names,
    get_library_path,
    supported_ops,
)
from onnxruntime_ep_samebits.session import InferenceSession

__all__ = [
    "InferenceSession",
    "get_ep_name",
    "get_ep_names",
    "get_library_path",
    "placement",
    "supported_ops",
]
