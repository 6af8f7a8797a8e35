// Writes numbers, views and expressions as few bytes, and reads them back. Addresses and the text
// of a fault are left to the caller.
#pragma once

#include <string>
#include <string_view>

#include "core/expression.h"

namespace samebits {

// Writes numbers as zigzag varints: seven bits to a byte, with the sign in the lowest bit. Most
// numbers then take one byte.
class Encoder {
 public:
  template <class Number>
  void number(Number value) {
    const auto whole = static_cast<int64_t>(value);
    uint64_t bits = (static_cast<uint64_t>(whole) << 1) ^ (whole < 0 ? UINT64_MAX : 0);
    for (; bits >= 0x80; bits >>= 7) bytes.push_back(static_cast<char>(bits | 0x80));
    bytes.push_back(static_cast<char>(bits));
  }
  void dims(const Dims& values);
  void view(const View& view);
  void expression(const Expression& expression);

  std::string bytes;
};

// Each method fails with kInvalidArgument if the bytes end too soon or are out of range.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  int64_t number() {
    uint64_t bits = 0;
    for (int shift = 0;; shift += 7) {
      if (rest_.empty() || shift >= 64) fail(Code::kInvalidArgument, "a number does not end");
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      bits |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return static_cast<int64_t>((bits >> 1) ^ (0 - (bits & 1)));
    }
  }
  int below(int64_t end, int64_t least = 0) {
    const int64_t value = number();
    if (value < least || value >= end)
      fail(Code::kInvalidArgument, value, " is not in [", least, ", ", end, ')');
    return static_cast<int>(value);
  }
  // Reads the length of a list. Each item takes at least a byte, which bounds the length.
  int count() { return below(std::ssize(rest_)); }
  template <class Enum>
  Enum up_to(Enum last) {
    return static_cast<Enum>(below(static_cast<int64_t>(last) + 1));
  }

  Dims dims();
  View view();
  // If the expression has a check, `fault_message` is called for its message.
  Expression expression(const std::function<FaultMessage()>& fault_message);

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace samebits
