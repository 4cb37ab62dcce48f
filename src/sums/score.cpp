#include "sums/score.h"

#include "data/distances.h"
#include "kernels/sums.h"
#include "nearkit/error.h"

namespace nearkit::detail {
namespace {

/// One shift for the whole dataset, so that blocks can be cut anywhere. A distance is below cols * (2 * reach)^2.
int distance_shift(const Dataset& dataset) {
  return overflow_shift(Range{4 * static_cast<double>(dataset.cols()) * dataset.reach * dataset.reach}.top());
}

struct Worker {
  ExactSum sum;
  Storage<double> weights;
};

ExactSum merged(PerWorker<Worker>& workers) {
  for (int worker = 1; worker < workers.size(); ++worker) workers[0].sum.merge(workers[worker].sum);
  return workers[0].sum;
}

}  // namespace

void ExactSum::add(Target target, const Dataset& dataset, const Block& block, const double* values,
                   Storage<double>& weight_scratch) {
  add(target, dataset, Array::vector(values, block.size),
      dataset.times == nullptr ? ones(block.size) : Picks(dataset.times + block.begin, block.size),
      dataset.weights.gather(block.begin, all_rows(block.size), weight_scratch));
}

void ExactSum::add(Target target, const Dataset& dataset, const Array& values, const Array& times,
                   const Array& weights) {
  const Range range = range_of(target, values);
  if (range.largest == 0) return;
  const int shift = distance_shift(dataset);
  const auto limb_of = [&](int exponent) { return std::max(exponent - shift - kFinestExponent, 0) / kLimbBits; };
  const int first = limb_of(range.finest + dataset.weights.range().finest);
  const int count = limb_of(range.top() + kHeadroomBits) + 1 - first;

  std::array<double, kLimbs + 1> units;
  std::array<int64_t, kLimbs> total{};
  for (int i = 0; i <= count; ++i) units[i] = std::ldexp(1.0, kFinestExponent + (first + i) * kLimbBits);
  const Kernel score(table::score, target, ElementType::float64, dataset.weights.given() ? "weighted" : "");
  score(values, times, weights, Array::vector(units.data(), count + 1), std::ldexp(1.0, -shift),
        Array::vector(total.data(), count));
  for (int i = 0; i < count; ++i) limbs_[first + i] += total[i];
}

void ExactSum::merge(const ExactSum& other) {
  for (int i = 0; i < kLimbs; ++i) limbs_[i] += other.limbs_[i];
}

ExactSum ExactSum::combined(const SumOverRanks& sum) const {
  std::array<int64_t, kLimbs> digits{};
  Wide carry = 0;
  for (int i = 0; i < kLimbs; ++i) {
    carry += limbs_[i];
    digits[i] = static_cast<uint32_t>(carry);
    carry >>= kLimbBits;
  }
  sum(digits);
  ExactSum all;
  std::ranges::copy(digits, all.limbs_.begin());
  return all;
}

double ExactSum::value(const Dataset& dataset) const {
  std::array<uint32_t, kLimbs> digits{};
  Wide carry = 0;
  int top = 2;
  for (int i = 0; i < kLimbs; ++i) {
    carry += limbs_[i];
    digits[i] = static_cast<uint32_t>(carry);
    carry >>= kLimbBits;
    if (digits[i] != 0) top = std::max(top, i);
  }
  // Three digits have more bits than float64, and one more bit says whether anything lies below them.
  Wide leading = 0;
  for (int i = top; i > top - 3; --i) leading = leading << kLimbBits | digits[i];
  const bool more = std::any_of(digits.begin(), digits.begin() + top - 2, [](uint32_t digit) { return digit != 0; });
  return std::ldexp(static_cast<double>(leading | (more ? 1 : 0)),
                    kFinestExponent + (top - 2) * kLimbBits + distance_shift(dataset));
}

void for_each_distance(Context& context, const Dataset& dataset, const Matrix<double>& centers, const int32_t* labels,
                       const DistanceVisitor& visit) {
  struct Scratch {
    RowScratch rows;
    Storage<double> distances;
  };
  PerWorker<Scratch> scratch(context);
  const Distances distances(context.target(), dataset.raw, dataset.metric);
  const int block_rows = std::min(4 * dataset.raw.tile_rows(), kMaxBlockRows);
  context.for_blocks(dataset.rows(), block_rows, [&](const Block& block, int worker) {
    const std::span out(scratch[worker].distances.reserve(block.size), block.size);
    distances(block.begin, all_rows(block.size), as_array(centers), labels + block.begin, out.data(),
              scratch[worker].rows);
    visit(block, out, worker);
  });
}

ExactSum sum_of_distances(Context& context, const Dataset& dataset, const Matrix<double>& centers,
                          const int32_t* labels, double* distances) {
  PerWorker<Worker> workers(context);
  for_each_distance(
      context, dataset, centers, labels, [&](const Block& block, std::span<const double> found, int worker) {
        workers[worker].sum.add(context.target(), dataset, block, found.data(), workers[worker].weights);
        if (distances == nullptr) return;
        std::ranges::transform(found, distances + block.begin, [](double distance) { return std::max(distance, 0.0); });
      });
  return merged(workers);
}

double scaled_inertia(Context& context, const Dataset& dataset, const Matrix<double>& centers, const int32_t* labels,
                      double* distances) {
  return sum_of_distances(context, dataset, centers, labels, distances).value(dataset);
}

double unscale_inertia(const Dataset& dataset, double scaled) {
  const double inertia = std::ldexp(scaled, dataset.weights.exponent());
  if (!std::isfinite(inertia)) throw InvalidInput("data: the sum of the squared distances overflows float64");
  return inertia;
}

double total_weight(Context& context, const Dataset& dataset, const SumOverRanks& sum) {
  if (!dataset.weights.given()) return static_cast<double>(dataset.total_rows);
  PerWorker<Worker> workers(context);
  context.for_blocks(dataset.rows(), kMaxBlockRows, [&](const Block& block, int worker) {
    workers[worker].sum.add(context.target(), dataset, block, unit_weights(block.size).data(), workers[worker].weights);
  });
  return merged(workers).combined(sum).value(dataset);
}

}  // namespace nearkit::detail
