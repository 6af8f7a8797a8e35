// The adapter for the candidate samplers.

#include "ops/host/candidates.h"

#include <mutex>
#include <sstream>

#include "frontends/tensorflow/kernels/adapters/random_source.h"
#include "ops/host/values.h"

namespace samebits::tf_plugin {
namespace {

// A vocabulary file has a line for each class, whose last comma-separated field is its count. Empty
// lines are passed over.
std::vector<float> counts_in(const std::string& vocabulary) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::vector<float> counts;
  std::istringstream lines(
      vocabulary.substr(vocabulary.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  int64_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    std::istringstream field(line.substr(line.rfind(',') + 1));
    field.imbue(std::locale::classic());
    std::string rest;
    require(field >> counts.emplace_back() && !(field >> rest), "Wrong vocabulary format at line ",
            number, ": ", line);
  }
  return counts;
}

// A sampler may serve only one shard: every `num_shards`-th class, the reserved ones included.
std::unique_ptr<ops::host::ClassSampler> weighted_sampler(const Attributes& attributes) {
  std::vector<float> counts = attributes.reals("unigrams");
  require(counts.empty() != attributes.string("vocab_file").empty(),
          "Must provide exactly one of vocab_file and unigrams");
  if (counts.empty()) counts = counts_in(attributes.file("vocab_file"));
  const int64_t shards = attributes.integer("num_shards");
  const int64_t shard = attributes.integer("shard");
  const int64_t reserved = std::max<int64_t>(attributes.integer("num_reserved_ids"), 0);
  require(shard < shards, "shard ", shard, " is not one of ", shards);
  const int64_t own_reserved = (reserved + shards - 1 - shard) / shards;
  // Stock numbers the other classes from this shard's reserved ones on, not from all of them.
  std::vector<float> own;
  for (int64_t i = 0; i < std::ssize(counts); ++i) {
    if ((own_reserved + i) % shards == shard) own.push_back(counts[i]);
  }
  require(own_reserved + std::ssize(own) == attributes.integer("range_max"), "range_max is ",
          attributes.integer("range_max"), ", but there are ", own_reserved + std::ssize(own),
          " classes");
  return ops::host::weighted_classes(own_reserved, own, attributes.real("distortion"));
}

std::unique_ptr<ops::host::ClassSampler> sampler_of(const Attributes& attributes, Classes classes) {
  const int64_t count = attributes.integer("range_max");
  switch (classes) {
    case Classes::kUniform:
      return ops::host::uniform_classes(count);
    case Classes::kLogUniform:
      return ops::host::log_uniform_classes(count);
    case Classes::kLearned:
      return ops::host::learned_classes(count);
    default:
      return weighted_sampler(attributes);
  }
}

}  // namespace

Kernel sample_candidates(const Attributes& attributes, Classes classes) {
  return [sampler = std::shared_ptr(sampler_of(attributes, classes)),
          mutex = std::make_shared<std::mutex>(), source = Source(attributes),
          per_example = attributes.integer("num_true"), size = attributes.integer("num_sampled"),
          is_unique = attributes.flag("unique")](Call& call) {
    constexpr uint64_t kCountersPerCandidate = 512;  // As in stock.
    const Dims shape = call.input(0).shape;
    require(shape.size() == 2 && shape[1] == per_example, "true_classes must be a matrix with ",
            per_example, " columns, not ", shape);
    const View candidates = call.output(0, {size});
    const std::lock_guard lock(*mutex);
    ops::host::Words words(source.host_state(call, size * kCountersPerCandidate));
    const auto batch =
        sampler->draw_batch(call.backend(), words, size, is_unique, call.integer_list(0));
    ops::host::assign(call.backend(), batch.classes, candidates);
    ops::host::assign(call.backend(), batch.expected_of_true, call.output(1, shape));
    ops::host::assign(call.backend(), batch.expected, call.output(2, {size}));
  };
}

}  // namespace samebits::tf_plugin
