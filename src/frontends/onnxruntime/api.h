// ONNX Runtime's C++ wrappers of its C interface. The library links to nothing of ONNX Runtime's:
// it is handed a table of functions when it is loaded.
#pragma once

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <exception>
#include <string>

#include "platform/status.h"

namespace samebits::onnx {

// Runs `work`, and turns what it throws into a status, since no exception may reach ONNX Runtime.
template <class Work>
OrtStatus* guarded(const Work& work) noexcept {
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    const auto* own = dynamic_cast<const Error*>(&error);
    const bool is_users = own != nullptr && own->code() == Code::kInvalidArgument;
    return Ort::GetApi().CreateStatus(is_users ? ORT_INVALID_ARGUMENT : ORT_FAIL,
                                      text("samebits: ", error.what()).c_str());
  }
}

}  // namespace samebits::onnx
