// The rows for the samplers of a sampled softmax.

#include "frontends/tensorflow/kernels/rows/rows.h"

namespace samebits::tf_plugin::rows {
namespace {

template <Classes kClasses>
OpRow sampler(std::string_view name) {
  return only_in(DType::kFloat32, cpu_only({name, with<sample_candidates, kClasses>}));
}

}  // namespace

Table sampling() {
  return {
      sampler<Classes::kUniform>("UniformCandidateSampler"),
      sampler<Classes::kLogUniform>("LogUniformCandidateSampler"),
      sampler<Classes::kLearned>("LearnedUnigramCandidateSampler"),
      sampler<Classes::kLearned>("ThreadUnsafeUnigramCandidateSampler"),
      sampler<Classes::kWeighted>("FixedUnigramCandidateSampler"),
  };
}

}  // namespace samebits::tf_plugin::rows
