#include "sums/score.h"

#include <bit>

#include "data/distances.h"
#include "data/sparse/sparse_distances.h"
#include "runtime/fault.h"

namespace nearkit::detail {
namespace {

/// One shift for the whole dataset, so that blocks can be cut anywhere. A distance is below cols * (2 *
/// coordinate_bound)^2.
int distance_shift(const Dataset& dataset) {
  return overflow_shift(
      Range{4 * static_cast<double>(dataset.cols()) * dataset.coordinate_bound * dataset.coordinate_bound}.top());
}

/// Sparse rows are taken center by center, so a block needs many for each.
int distance_block_rows(const Dataset& dataset) {
  return dataset.raw.sparse() != nullptr ? kMaxBlockRows / 2 : std::min(4 * dataset.raw.tile_rows(), kMaxBlockRows);
}

}  // namespace

void ExactSum::add(Target target, const Dataset& dataset, const Block& block, const double* values,
                   Storage<double>& weight_scratch) {
  add(target, dataset, Array::vector(values, block.size),
      dataset.times == nullptr ? ones(block.size) : Indices(dataset.times + block.begin, block.size),
      dataset.weights.gather(block.begin, all_rows(block.size), weight_scratch));
}

void ExactSum::add(Target target, const Dataset& dataset, const Array& values, const Array& times,
                   const Array& weights) {
  const Range range = range_of(target, values);
  if (range.largest == 0) return;
  const int shift = distance_shift(dataset);
  const bool repeats = dataset.times != nullptr, weighted = dataset.weights.given();
  // The kernel's limbs are as wide as these terms leave room for, which is more than our own. A weighted one is four.
  const auto terms = static_cast<uint64_t>((repeats ? dataset.total_rows : values.cols()) * (weighted ? 4 : 1));
  const int bits = std::clamp(62 - static_cast<int>(std::bit_width(terms)), kLimbBits, 50);
  const auto place_of = [&](int exponent) { return std::max(exponent - shift - kFinestExponent, 0); };
  const int first = place_of(range.finest + dataset.weights.range().finest);
  const int count = (place_of(range.top() + kHeadroomBits) - first) / bits + 1;
  std::array<double, kLimbs + 1> units;
  std::array<int64_t, kLimbs> total{};
  for (int i = 0; i <= count; ++i) units[i] = std::ldexp(1.0, kFinestExponent + first + i * bits);
  const Kernel<kernels::Score> score(target, ElementType::float64,
                                     weighted                              ? "weighted"
                                     : repeats || target.device != nullptr ? ""
                                                                           : "single");
  score.with_transfers({values,
                        {times, weights, std::span(units).first(count + 1), std::ldexp(1.0, -shift)},
                        std::span(total).first(count)});
  for (int i = 0; i < count; ++i) {
    const int place = first + i * bits;
    limbs_[place / kLimbBits] += Wide{total[i]} << place % kLimbBits;
  }
}

void ExactSum::merge(const ExactSum& other) {
  for (int i = 0; i < kLimbs; ++i) limbs_[i] += other.limbs_[i];
}

std::array<int64_t, ExactSum::kLimbs> ExactSum::digits() const {
  std::array<int64_t, kLimbs> all;
  Wide carry = 0;
  for (int i = 0; i < kLimbs; ++i) {
    carry += limbs_[i];
    all[i] = static_cast<uint32_t>(carry);
    carry >>= kLimbBits;
  }
  return all;
}

ExactSum ExactSum::combined(const SumOverRanks& sum) const {
  std::array<int64_t, kLimbs> words = digits();
  sum(words);
  ExactSum all;
  std::ranges::copy(words, all.limbs_.begin());
  return all;
}

double ExactSum::value(const Dataset& dataset) const {
  const std::array<int64_t, kLimbs> all = digits();
  int top = kLimbs - 1;
  while (top > 2 && all[top] == 0) --top;
  // Three digits have more bits than float64, and one more bit says whether anything lies below them.
  Wide leading = 0;
  for (int i = top; i > top - 3; --i) leading = leading << kLimbBits | all[i];
  const bool more = std::any_of(all.begin(), all.begin() + top - 2, [](int64_t digit) { return digit != 0; });
  return std::ldexp(static_cast<double>(leading | (more ? 1 : 0)),
                    kFinestExponent + (top - 2) * kLimbBits + distance_shift(dataset));
}

std::span<const double> InertiaSum::add(const Block& block, const Matrix<double>& centers, const int32_t* labels,
                                        int index) {
  Worker& worker = workers_[index];
  const std::span found(worker.distances.reserve(block.size), block.size);
  distances_(block.begin, all_rows(block.size), as_array(centers), labels + block.begin, found.data(), worker.rows);
  add(block, found.data(), index);
  return found;
}

ExactSum InertiaSum::total() {
  ExactSum sum;
  for (int worker = 0; worker < workers_.size(); ++worker) sum.merge(workers_[worker].sum);
  return sum;
}

void for_each_distance(Context& context, const Dataset& dataset, const Matrix<double>& centers, const int32_t* labels,
                       const DistanceVisitor& visit) {
  struct Scratch {
    RowScratch rows;
    Storage<double> distances;
  };
  PerWorker<Scratch> scratch(context);
  const Distances distances(context.target(), dataset.raw, dataset.metric);
  context.for_blocks(dataset.rows(), distance_block_rows(dataset), [&](const Block& block, int worker) {
    const std::span out(scratch[worker].distances.reserve(block.size), block.size);
    distances(block.begin, all_rows(block.size), as_array(centers), labels + block.begin, out.data(),
              scratch[worker].rows);
    visit(block, out, worker);
  });
}

ExactSum sum_of_distances(Context& context, const Dataset& dataset, const Matrix<double>& centers,
                          const int32_t* labels, double* distances) {
  InertiaSum sum(context, dataset);
  if (is_thin(dataset.raw)) {
    Storage<double> room;
    if (distances == nullptr) distances = room.reserve(dataset.rows());
    distances_by_center(context, dataset, centers, labels, distances);
    context.for_blocks(dataset.rows(), kMaxBlockRows,
                       [&](const Block& block, int worker) { sum.add(block, distances + block.begin, worker); });
    return sum.total();
  }
  context.for_blocks(dataset.rows(), distance_block_rows(dataset), [&](const Block& block, int worker) {
    const std::span<const double> found = sum.add(block, centers, labels, worker);
    if (distances != nullptr) std::ranges::copy(found, distances + block.begin);
  });
  return sum.total();
}

double unscale_inertia(const Dataset& dataset, double scaled) {
  const double inertia = std::ldexp(scaled, dataset.weights.exponent());
  if (!std::isfinite(inertia)) refuse("data", "the sum of the squared distances overflows float64");
  return inertia;
}

double total_weight(Context& context, const Dataset& dataset, const SumOverRanks& sum) {
  if (!dataset.weights.given()) return static_cast<double>(dataset.total_rows);
  // As values they are one term each, and as weights they would be four.
  Dataset unweighted = dataset;
  unweighted.weights = Weights(context, {}, 0);
  InertiaSum own(context, unweighted);
  PerWorker<Storage<double>> scratch(context);
  context.for_blocks(dataset.rows(), kMaxBlockRows, [&](const Block& block, int worker) {
    own.add(block, dataset.weights.gather(block.begin, all_rows(block.size), scratch[worker]).data(), worker);
  });
  return own.total().combined(sum).value(dataset);
}

}  // namespace nearkit::detail
