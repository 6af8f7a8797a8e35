// What the processor offers beyond the instruction sets for which the kernels are compiled.
#pragma once

namespace samebits::cpu {

// Whether it has x86's dot product of bytes (VNNI), for vectors of 512 bits or else of 256.
bool has_byte_dots(bool is_for_avx512);

}  // namespace samebits::cpu
