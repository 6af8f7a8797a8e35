#include "ops/float8.h"

#include <limits>

namespace samebits::ops {
namespace {

struct Float8Format {
  explicit Float8Format(DType format)
      : has_infinity(format == DType::kFloat8E5m2),
        fraction_bits(samebits::fraction_bits(format)),
        lowest_exponent(has_infinity ? -14 : -6),
        too_large(has_infinity ? 0x7C : 0x7F),
        nan(has_infinity ? 0x7E : 0x7F) {}

  bool has_infinity;
  int fraction_bits;
  int lowest_exponent;  // Of a normal number.
  int too_large;        // The first code that is not a finite number.
  int nan;
};

Value power_of_two(Value exponent) { return bitcast((exponent + 127) << 23, DType::kFloat32); }

}  // namespace

Value widen_float8(Value byte, DType format) {
  const Float8Format f(format);
  const Value code = byte & 0x7F;
  // Subnormals have the same spacing as the lowest normal numbers.
  const Value steps = maximum(code >> f.fraction_bits, 1) - 1;
  const Value size = cast(code - (steps << f.fraction_bits), DType::kFloat32) *
                     power_of_two(steps + (f.lowest_exponent - f.fraction_bits));
  const Value unsigned_value =
      select(code < f.too_large, size, like(size, std::numeric_limits<float>::infinity()));
  return select(code >= f.too_large + (f.has_infinity ? 1 : 0),
                like(size, std::numeric_limits<float>::quiet_NaN()),
                select(byte > 0x7F, -unsigned_value, unsigned_value));
}

Value narrow_to_float8(Value x, DType format) {
  const Float8Format f(format);
  const Value size = minimum(unary<Function::kAbsolute>(x), 0x1p17);
  const Value own_exponent = (bitcast(cast(size, DType::kFloat32), DType::kInt32) >> 23) - 127;
  const Value exponent = minimum(maximum(own_exponent, f.lowest_exponent), 17);
  const Value spacings = size * cast(power_of_two(-exponent + f.fraction_bits), x.type);
  const Value code = ((exponent - f.lowest_exponent) << f.fraction_bits) +
                     cast(unary<Function::kRoundEven>(spacings), DType::kInt32);
  const Value is_negative = bitcast(x, carrier_type(size_of(x.type))) < 0;
  return select(equal(x, x), minimum(code, f.too_large) | (cast(is_negative, DType::kInt32) << 7),
                like(code, f.nan));
}

}  // namespace samebits::ops
