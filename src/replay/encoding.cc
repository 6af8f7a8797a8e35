#include "replay/encoding.h"

#include "core/encoding.h"
#include "platform/digest.h"

namespace samebits::replay {
namespace {

// Raise this number with any change to this file, to core/encoding.h or .cc, to the layouts in
// call.cc, or to what a primitive means.
constexpr int kEncodingRevision = 1;

}  // namespace

std::string encode(const Call& call) {
  Encoder out;
  out.number(call.kind);
  out.number(call.expressions.size());
  for (const Expression& expression : call.expressions) out.expression(expression);
  out.number(call.views.size());
  for (const View& view : call.views) out.view(view);
  out.dims(call.numbers);
  for (const Place& place : call.places) {
    out.number(place.buffer);
    out.number(place.offset);
  }
  return out.bytes + call.data;
}

Call decode(std::string_view bytes) {
  Decoder in(bytes);
  Call call{in.up_to(Kind::kCopy)};
  for (int left = in.count(); left > 0; --left)
    call.expressions.push_back(in.expression([] { return replayed_fault; }));
  for (int left = in.count(); left > 0; --left) call.views.push_back(in.view());
  call.numbers = in.dims();
  call.for_each_view([&](View& /*view*/) { call.places.push_back({in.number(), in.number()}); });
  call.data = in.rest();
  return call;
}

std::string encoding_version() {
  std::string names = text(kEncodingRevision, ' ', static_cast<int>(NodeKind::kCheck));
  for (const FunctionInfo& function : kFunctions) names += text(' ', function.name);
  for (const DTypeInfo& dtype : kDTypes) names += text(' ', dtype.name);
  return digest(names);
}

}  // namespace samebits::replay
