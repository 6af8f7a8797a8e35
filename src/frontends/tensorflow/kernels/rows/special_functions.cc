// The rows for the special functions of statistics.

#include "frontends/tensorflow/kernels/rows/rows.h"
#include "ops/doubling.h"

namespace samebits::tf_plugin::rows {
namespace {

using ops::special::bessel;
using ops::special::bessel_i;
using ops::special::bessel_k;
using ops::special::of_input;

template <ops::special::Operator kFunction>
OpRow series(std::string_view name) {
  return unfused({name, with<special_function, kFunction>, {{"T", kFloats}}});
}

}  // namespace

Table special_functions() {
  return {
      elementwise<of_input<ops::special::log_gamma>>("Lgamma", kFloats),
      elementwise<of_input<ops::special::digamma>>("Digamma", kFloats),
      elementwise<of_input<ops::special::normal_quantile>>("Ndtri", kFloats),
      elementwise<bessel<bessel_i, 0, false>>("BesselI0", kFloats),
      elementwise<bessel<bessel_i, 1, false>>("BesselI1", kFloats),
      elementwise<bessel<bessel_i, 0, true>>("BesselI0e", kFloats),
      elementwise<bessel<bessel_i, 1, true>>("BesselI1e", kFloats),
      elementwise<bessel<bessel_k, 0, false>>("BesselK0", kFloats),
      elementwise<bessel<bessel_k, 1, false>>("BesselK1", kFloats),
      elementwise<bessel<bessel_k, 0, true>>("BesselK0e", kFloats),
      elementwise<bessel<bessel_k, 1, true>>("BesselK1e", kFloats),
      series<ops::special::zeta>("Zeta"),
      series<ops::special::polygamma>("Polygamma"),
      series<ops::special::lower_gamma>("Igamma"),
      series<ops::special::upper_gamma>("Igammac"),
      series<ops::special::lower_gamma_gradient>("IgammaGradA"),
      series<ops::special::gamma_draw_gradient>("RandomGammaGrad"),
      series<ops::special::incomplete_beta>("Betainc"),
      unfused({"CumulativeLogsumexp",
               with<scan, kAdd, ops::scan_by_doubling>,
               {{"T", kFloats}},
               {"axis"}}),
  };
}

}  // namespace samebits::tf_plugin::rows
