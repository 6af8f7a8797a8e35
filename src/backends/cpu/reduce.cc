// The reduce primitive on the CPU. The input is walked as [outer, terms, inner], where outer and
// inner are the kept axes. The work is vectorised across the inner axes. If there are none, the 32
// lanes of the contract's sum are the vector.

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "backends/cpu/backend.h"
#include "backends/cpu/byte_product.h"
#include "backends/cpu/evaluator.h"
#include "core/chunks.h"
#include "numerics/numerics.h"

namespace samebits::cpu {
namespace {

using numerics::kSumChunk;
using numerics::kSumLanes;

// Whether the largest input has its smallest stride along a reduced axis that is long enough to
// vectorise.
bool runs_along_terms(const Reduce& reduce) {
  const Dims& shape = reduce.input.shape();
  int finest = -1;
  const View* view = reduce.largest_input();
  for (int axis = 0; view != nullptr && axis < shape.size(); ++axis) {
    if (shape[axis] == 1 || view->strides[axis] == 0) continue;
    if (finest < 0 || std::abs(view->strides[axis]) <= std::abs(view->strides[finest]))
      finest = axis;
  }
  return reduce.windows.empty() && reduce.axes.contains(finest) && shape[finest] >= 4;
}

// The index in `kept` of the first inner axis.
int first_inner(const Reduce& reduce, const Dims& kept) {
  const Dims& shape = reduce.input.shape();
  if (!reduce.windows.empty()) {
    // The inner axes start at the last axis that a window slides along. For each term, the padding
    // is then one stretch at each end of the inner positions.
    int last_sliding = 0;
    for (const Window& window : reduce.windows)
      last_sliding = std::max(last_sliding, window.position_axis);
    return static_cast<int>(std::find(kept.begin(), kept.end(), last_sliding) - kept.begin());
  }
  if (runs_along_terms(reduce)) return kept.size();
  if (reduce.term_count() <= kSumLanes) return 0;
  int first = kept.size();
  while (first > 0 && shape[kept[first - 1]] == 1) --first;
  if (first > 0) --first;
  while (first > 0 && kept[first - 1] + 1 == kept[first]) --first;
  return first;
}

class ReducePlan {
 public:
  ReducePlan(CpuBackend& backend, const Reduce& reduce)
      : backend_(backend), reduce_(reduce), layout_(reduce.input.views().size()) {
    const Dims& shape = reduce.input.shape();
    const Dims kept = reduce.kept_axes();
    const int split = first_inner(reduce, kept);
    order_ = kept.part(0, split);
    order_.append(reduce.axes);
    for (const int64_t axis : kept.part(split, kept.size())) {
      order_.push_back(axis);
      inner_ *= shape[axis];
    }
    for (const int64_t axis : order_) ordered_shape_.push_back(shape[axis]);
    if (!reduce.windows.empty()) sliding_axis_ = static_cast<int>(kept[split]);
    layout_.append(shape, reduce.input.views(), order_);
    if (layout_.rank() == 0) layout_ = Layout::of(shape, reduce.input.views());
    fill_with_identity(identities_.data(), kStep);
  }

  int64_t chunks() const { return divide_up(terms_, kSumChunk); }

  // Writes the result of each chunk as [chunk, output], in the compute type.
  void run(std::byte* out) const {
    if (inner_ > 1 || !reduce_.windows.empty()) {
      run_across(out);
    } else if (terms_ <= (dense_input() != nullptr ? kSumChunk : kTile)) {
      run_short_rows(out);
    } else {
      run_long_rows(out);
    }
  }

 private:
  int64_t grain(int64_t terms) const {
    return divide_up(kThreadGrain, (terms + kSumLanes) * cost_of(reduce_.input));
  }
  // The input's view, if its terms can be read in place and in the order of the layout.
  const View* dense_input() const {
    const View* plain = reduce_.input.plain_view();
    return plain != nullptr && layout_.is_contiguous(0) ? plain : nullptr;
  }
  void fill_with_identity(void* lanes, int64_t count) const {
    kernels_.storage(carrier_type(bytes_)).load(lanes, &identity_, count, 0);
  }

  void run_short_rows(std::byte* out) const {
    backend_.split(outputs_, grain(terms_), [&](int64_t first, int64_t last) {
      if (const View* plain = dense_input()) {
        along_.reduce_rows(out + first * bytes_, plain->address(first * terms_), last - first,
                           terms_, identity_);
        return;
      }
      Evaluator evaluator(kernels_, reduce_.input, layout_, true);
      for (int64_t rows = 0; first < last; first += rows) {
        rows = std::min(last - first, kTile / terms_);
        along_.reduce_rows(out + first * bytes_, evaluator.run(first * terms_, rows * terms_), rows,
                           terms_, identity_);
      }
    });
  }

  void run_long_rows(std::byte* out) const {
    const int64_t chunk_count = chunks();
    const int64_t size = grain(std::min(terms_, kSumChunk));
    backend_.split(outputs_ * chunk_count, size, [&](int64_t first, int64_t last) {
      Evaluator evaluator(kernels_, reduce_.input, layout_, true);
      alignas(64) std::byte lanes[kSumLanes * sizeof(Scalar)];
      for (int64_t task = first; task < last; ++task) {
        const int64_t output = task / chunk_count;
        const Range chunk =
            Range{output * terms_, terms_}.part(task % chunk_count * kSumChunk, kSumChunk);
        fill_with_identity(lanes, kSumLanes);
        for (int64_t done = 0, count = 0; done < chunk.count; done += count) {
          // The first few booleans often settle the result, so they are a tile of their own.
          const Range tile = chunk.part(done, may_settle_ && done == 0 ? kStep : kTile);
          count = tile.count;
          along_.accumulate(lanes, evaluator.run(tile.first, count), count);
          if (may_settle_ && std::memcmp(lanes, &identity_, bytes_) != 0) break;
        }
        along_.reduce_rows(out + (task % chunk_count * outputs_ + output) * bytes_, lanes, 1,
                           kSumLanes, identity_);
      }
    });
  }

  void run_across(std::byte* out) const {
    const int64_t chunk_count = chunks();
    // With few terms, narrow strips keep the partial results in the L1 cache. With many terms,
    // wider strips read memory in longer stretches.
    const int64_t most = terms_ <= kSumLanes ? kTile : 2 * kTile;
    const int64_t unit = Tiling(layout_).unit;
    const int64_t even = round_up(divide_up(inner_, divide_up(inner_, most)), kStep);
    const int64_t width =
        std::min(inner_, unit > kStep && unit <= inner_ ? most / unit * unit : even);
    const int64_t strips = divide_up(inner_, width);
    const int64_t size = grain(std::min(terms_, kSumChunk) * width);
    backend_.split(
        outputs_ / inner_ * chunk_count * strips, size, [&](int64_t first, int64_t last) {
          Evaluator evaluator(kernels_, reduce_.input, layout_, true);
          const Array lanes(backend_, carrier_type(bytes_), {std::min(terms_, kSumLanes), width});
          for (int64_t task = first; task < last; ++task) {
            const Range strip = Range{0, inner_}.part(task % strips * width, width);
            const int64_t chunk = task / strips % chunk_count;
            const int64_t outer = task / strips / chunk_count;
            reduce_strip(evaluator,
                         Range{outer * terms_, terms_}.part(chunk * kSumChunk, kSumChunk), strip,
                         lanes.view().address(),
                         out + (chunk * outputs_ + outer * inner_ + strip.first) * bytes_);
          }
        });
  }

  // The part of a strip of inner positions at which the given term is not padding.
  Range real_part(int64_t term, Range strip) const {
    if (reduce_.windows.empty()) return strip;
    const Dims ordered = coordinates_of(term * inner_, ordered_shape_);
    Dims at = ordered;
    for (int i = 0; i < order_.size(); ++i) at[order_[i]] = ordered[i];
    const int64_t positions = reduce_.input.shape()[sliding_axis_];
    int64_t first = 0;
    int64_t last = positions;
    for (const Window& window : reduce_.windows) {
      const int64_t tap = at[window.tap_axis];
      if (window.position_axis != sliding_axis_) {
        if (!window.covers(at[window.position_axis], tap)) return {0, 0};
        continue;
      }
      while (first < last && !window.covers(first, tap)) ++first;
      while (first < last && !window.covers(last - 1, tap)) --last;
    }
    first = std::max(strip.first, first * (inner_ / positions));
    return {first, std::min(strip.first + strip.count, last * (inner_ / positions)) - first};
  }

  void join_into(std::byte* lanes, const void* terms, int64_t count) const {
    const std::array<Source, 2> operands = {{{lanes}, {terms}}};
    join_(lanes, operands.data(), count);
  }

  // For a strip that has all the inner positions, and so few that a tile holds several terms. The
  // terms then lie as the lanes do, and whole rounds of lanes are joined at a time.
  void join_whole_rows(Evaluator& evaluator, Range terms, std::byte* lanes) const {
    const int64_t round = kSumLanes * inner_;
    const Range all = {terms.first * inner_, terms.count * inner_};
    const View* plain = dense_input();
    const bool is_in_place = plain != nullptr;
    const int64_t unit = round <= kTile ? round : inner_;
    const int64_t most = is_in_place ? all.count : kTile / unit * unit;
    for (int64_t done = 0, count = 0; done < all.count; done += count) {
      const int64_t phase = done % round;
      count = std::min({most, all.count - done, phase > 0 ? round - phase : most});
      const auto* values = static_cast<const std::byte*>(
          is_in_place ? plain->address(all.first + done) : evaluator.run(all.first + done, count));
      const int64_t rounds = count / round;
      if (rounds > 0) along_.join_rows(lanes, values, rounds, round, round);
      along_.join_rows(lanes + phase * bytes_, values + rounds * round * bytes_, 1, count % round,
                       0);
    }
  }

  // The terms are taken one lane at a time, so that the lane's partial results stay in the L1
  // cache.
  void join_into_lane(Evaluator& evaluator, Range terms, int64_t step, Range strip,
                      std::byte* lane) const {
    for (int64_t term = terms.first; term < terms.first + terms.count; term += step) {
      const Range real = real_part(term, strip);
      const bool starts = term == terms.first && real.count == strip.count;
      if (term == terms.first && !starts) fill_with_identity(lane, strip.count);
      for (int64_t done = 0, count = 0; done < real.count; done += count) {
        count = evaluator.next_tile(term * inner_ + real.first + done, real.count - done);
        const Range tile = real.part(done, count);
        std::byte* totals = lane + (tile.first - strip.first) * bytes_;
        const std::array<Source, 2> operands = {
            starts ? Source{identities_.data(), 0} : Source{totals},
            Source{evaluator.run(term * inner_ + tile.first, tile.count)}};
        join_(totals, operands.data(), tile.count);
      }
    }
  }

  void reduce_strip(Evaluator& evaluator, Range terms, Range strip, std::byte* lanes,
                    std::byte* out) const {
    const int64_t row_bytes = strip.count * bytes_;
    const bool takes_rows = strip.count == inner_ && 2 * inner_ <= kTile && reduce_.windows.empty();
    int64_t live = is_ordered_ || takes_rows ? std::min(terms.count, kSumLanes) : 1;
    if (takes_rows) {
      fill_with_identity(lanes, live * strip.count);
      join_whole_rows(evaluator, terms, lanes);
    } else {
      for (int64_t lane = 0; lane < live; ++lane)
        join_into_lane(evaluator, terms.part(lane, terms.count), live, strip,
                       lanes + lane * row_bytes);
    }
    // A lane that took no term would hold the identity, so it is left out when the lanes are
    // combined.
    for (int64_t stride = kSumLanes / 2; stride > 0; stride /= 2) {
      if (live <= stride) continue;
      join_into(lanes, lanes + stride * row_bytes, (live - stride) * strip.count);
      live = stride;
    }
    const std::array<Source, 2> operands = {{{lanes}, {identities_.data(), 0}}};
    last_join_(out, operands.data(), strip.count);
  }

  CpuBackend& backend_;
  const Reduce& reduce_;
  const Kernels& kernels_ = backend_.kernels();
  const DType type_ = reduce_.input.yielded_type();
  const int64_t bytes_ = compute_size(type_);
  const int64_t terms_ = reduce_.term_count();
  const int64_t outputs_ = element_count(reduce_.output.shape());
  const Scalar identity_ = reduce_.identity();
  // Only float sums and products depend on the order of their terms.
  const bool is_ordered_ = is_float(type_) && (reduce_.function == Function::kAdd ||
                                               reduce_.function == Function::kMultiply);
  // Whether one term can decide the result, as in "any" and "all", so that the rest need not be
  // read.
  const bool may_settle_ =
      type_ == DType::kBool && reduce_.input.stores().empty() &&
      (reduce_.function == Function::kMaximum || reduce_.function == Function::kMinimum);
  const ReduceKernels along_ = kernels_.reduce(reduce_.function, type_);
  const TileKernel join_ = kernels_.call(reduce_.function, type_, true);
  const TileKernel last_join_ = kernels_.call(reduce_.function, type_, false);
  std::array<Scalar, kStep> identities_;  // An operand that has the identity at every position.
  int64_t inner_ = 1;                     // The number of positions along the inner axes.
  int sliding_axis_ = -1;                 // With windows, the first inner axis. Otherwise -1.
  Dims order_;                            // The input's axes as [outer..., reduced..., inner...].
  Dims ordered_shape_;
  Layout layout_;
};

}  // namespace

void CpuBackend::reduce(const Reduce& reduce) {
  if (element_count(reduce.output.shape()) == 0) return;
  if (reduce.term_count() == 0) {
    elementwise(reduce.output.with_result(reduce.identity()));
    return;
  }
  if (const std::optional<ByteProduct> product = ByteProduct::of(reduce)) {
    produce(reduce.output, DType::kInt32, [&](std::byte* out) { product->run(*this, out); });
    return;
  }
  const ReducePlan plan(*this, reduce);
  if (plan.chunks() == 1) {
    produce(reduce.output, reduce.input.yielded_type(), [&](std::byte* out) { plan.run(out); });
    return;
  }
  reduce_in_chunks(*this, reduce, [&](const View& chunks) { plan.run(chunks.address()); });
}

}  // namespace samebits::cpu
