#include "jobs/kmeans/score_tracker.h"

#include <numeric>

#include "data/distances.h"

namespace nearkit::detail {
namespace {

constexpr double kEpsilon = 0x1p-53;

/// The largest estimated error, relative to the inertia, for which the rows are not visited.
constexpr double kTolerance = 0x1p-32;

using Estimate = ScoreTracker::Estimate;

/// A term is mass * a squared distance from a mean. It has its own rounding, and that of the mean.
void add(Estimate& sum, double term, double mass, double rounding) {
  const double size = std::abs(term);
  sum.value += term;
  sum.error += 4 * kEpsilon * size + rounding * (2 * std::sqrt(size * mass) + mass * rounding);
}

Estimate shift_gain(const Means& means, double rounding) {
  Estimate gain;
  for (const int32_t label : means.touched) {
    const double mass = means.masses[label];
    add(gain, mass * means.squared_shifts[label] * (means.metric == Metric::cosine ? 0.5 : 1), mass, rounding);
  }
  return gain;
}

void measure_between(Context& context, const Means& means, Indices labels, ScoreTracker& tracker) {
  const Rows rows(means.next);
  const Distances distances(context.target(), rows, Metric::l2);
  context.for_blocks(std::ssize(labels), std::min(4 * rows.tile_rows(), kMaxBlockRows), [&](const Block& block, int) {
    const Indices part = labels.subspan(block.begin, block.size);
    std::vector<double> squares(block.size, 1);
    RowScratch scratch;
    if (means.metric == Metric::l2) distances.to_point(0, part, tracker.point.data(), squares.data(), scratch);
    for (int i = 0; i < block.size; ++i) {
      tracker.masses[part[i]] = means.masses[part[i]];
      tracker.between[part[i]] = tracker.masses[part[i]] * squares[i];
    }
  });
}

}  // namespace

double ScoreTracker::rounding() const { return kEpsilon * point_length; }

void ScoreTracker::set_point(std::vector<double> coordinates) {
  point = std::move(coordinates);
  point_length = std::sqrt(std::inner_product(point.begin(), point.end(), point.begin(), 0.0));
}

std::optional<double> ScoreTracker::estimate(const Estimate& change, const Estimate& gain) {
  within = {within.value + change.value, within.error + change.error + kEpsilon * std::abs(within.value)};
  const double inertia = within.value + gain.value;
  if (std::isfinite(inertia) && inertia > 0x1p-900 && within.error + gain.error < kTolerance * inertia) return inertia;
  return std::nullopt;
}

void ScoreTracker::anchor(double inertia, const Estimate& gain) {
  within = {inertia - gain.value, gain.error + kEpsilon * inertia};
}

std::optional<double> ScoreTracker::estimate(Context& context, const Means& means) {
  if (point.empty()) return std::nullopt;
  const std::vector<double> old_between = between, old_masses = masses;
  measure_between(context, means, means.touched, *this);
  Estimate change;
  for (const int32_t label : means.touched) {
    Estimate own;
    add(own, old_between[label], old_masses[label], rounding());
    add(own, -between[label], masses[label], rounding());
    change = {change.value + own.value, change.error + own.error};
  }
  return estimate(change, shift_gain(means, rounding()));
}

void ScoreTracker::anchor(Context& context, const Means& means, double inertia) {
  // The heaviest cluster's mean lies among the rows, whatever outliers there are.
  const double* heaviest = &means.next(std::ranges::max_element(means.masses) - means.masses.begin(), 0);
  set_point({heaviest, heaviest + means.next.cols});

  std::vector<int32_t> labels(means.next.rows);
  std::iota(labels.begin(), labels.end(), 0);
  between.resize(labels.size());
  masses.resize(labels.size());
  measure_between(context, means, labels, *this);
  anchor(inertia, shift_gain(means, rounding()));
}

}  // namespace nearkit::detail
