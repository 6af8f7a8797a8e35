// The rows for the Fourier transforms.

#include "frontends/tensorflow/kernels/rows/rows.h"

namespace samebits::tf_plugin::rows {
namespace {

using enum ops::complex::FourierKind;

template <ops::complex::FourierKind kKind, int kAxes>
OpRow transform(std::string_view name) {
  OpRow row{name, with<fourier_transform, kKind, kAxes>, {{"Tcomplex", kComplex}}};
  if (kKind >= kFromReal) {
    row.constraints.insert(row.constraints.begin() + (kKind == kFromReal ? 0 : 1),
                           {"Treal", kWideFloats});
    row.host_arguments = {"fft_length"};
  }
  return row;
}

}  // namespace

Table fourier() {
  return {
      transform<kForward, 1>("FFT"),     transform<kForward, 2>("FFT2D"),
      transform<kForward, 3>("FFT3D"),   transform<kInverse, 1>("IFFT"),
      transform<kInverse, 2>("IFFT2D"),  transform<kInverse, 3>("IFFT3D"),
      transform<kFromReal, 1>("RFFT"),   transform<kFromReal, 2>("RFFT2D"),
      transform<kFromReal, 3>("RFFT3D"), transform<kToReal, 1>("IRFFT"),
      transform<kToReal, 2>("IRFFT2D"),  transform<kToReal, 3>("IRFFT3D"),
  };
}

}  // namespace samebits::tf_plugin::rows
