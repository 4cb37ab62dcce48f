#include "jobs/kmeans/score_tracker.h"

#include <numeric>

#include "data/distances.h"

namespace nearkit::detail {
namespace {

constexpr double kEpsilon = 0x1p-53;

/// The largest estimated error, relative to the inertia, for which the rows are not visited.
constexpr double kTolerance = 0x1p-32;

}  // namespace

double ScoreTracker::State::rounding() const { return kEpsilon * point_length; }

void ScoreTracker::State::set_point(std::vector<double> coordinates) {
  point = std::move(coordinates);
  point_length = std::sqrt(std::inner_product(point.begin(), point.end(), point.begin(), 0.0));
}

std::optional<double> ScoreTracker::State::estimate(const Estimate& change, const Estimate& gain) {
  within = {within.value + change.value, within.error + change.error + kEpsilon * std::abs(within.value)};
  const double inertia = within.value + gain.value;
  if (std::isfinite(inertia) && inertia > 0x1p-900 && within.error + gain.error < kTolerance * inertia) return inertia;
  return std::nullopt;
}

void ScoreTracker::State::anchor(double inertia, const Estimate& gain) {
  within = {inertia - gain.value, gain.error + kEpsilon * inertia};
}

/// A term is mass * a squared distance from a mean. It has its own rounding, and that of the mean.
void ScoreTracker::add(Estimate& sum, double term, double mass) const {
  const double size = std::abs(term), rounding = state_.rounding();
  sum.value += term;
  sum.error += 4 * kEpsilon * size + rounding * (2 * std::sqrt(size * mass) + mass * rounding);
}

ScoreTracker::Estimate ScoreTracker::shift_gain() const {
  Estimate gain;
  for (const int32_t label : means_.touched()) {
    const double mass = means_.masses()[label];
    add(gain, mass * means_.squared_shifts()[label] * (metric_ == Metric::cosine ? 0.5 : 1), mass);
  }
  return gain;
}

void ScoreTracker::measure_between(Indices labels) {
  const Rows rows(means_.next());
  const Distances distances(context_.target(), rows, Metric::l2);
  context_.for_blocks(std::ssize(labels), std::min(4 * rows.tile_rows(), kMaxBlockRows), [&](const Block& block, int) {
    const Indices part = labels.subspan(block.begin, block.size);
    std::vector<double> squares(block.size, 1);
    RowScratch scratch;
    if (metric_ == Metric::l2) {
      distances(0, part, Array::matrix(state_.point.data(), 1, rows.cols()), zeros(0).data(), squares.data(), scratch);
    }
    for (int i = 0; i < block.size; ++i) {
      state_.masses[part[i]] = means_.masses()[part[i]];
      state_.between[part[i]] = state_.masses[part[i]] * squares[i];
    }
  });
}

std::optional<double> ScoreTracker::estimate() {
  if (state_.point.empty()) return std::nullopt;
  const std::vector<double> old_between = state_.between, old_masses = state_.masses;
  measure_between(means_.touched());
  Estimate change;
  for (const int32_t label : means_.touched()) {
    Estimate own;
    add(own, old_between[label], old_masses[label]);
    add(own, -state_.between[label], state_.masses[label]);
    change = {change.value + own.value, change.error + own.error};
  }
  return state_.estimate(change, shift_gain());
}

void ScoreTracker::anchor(double inertia) {
  // The heaviest cluster's mean lies among the rows, whatever outliers there are.
  const Matrix<double>& means = means_.next();
  const double* heaviest = &means(std::ranges::max_element(means_.masses()) - means_.masses().begin(), 0);
  state_.set_point({heaviest, heaviest + means.cols});

  std::vector<int32_t> labels(means.rows);
  std::iota(labels.begin(), labels.end(), 0);
  state_.between.resize(means.rows);
  state_.masses.resize(means.rows);
  measure_between(labels);
  state_.anchor(inertia, shift_gain());
}

}  // namespace nearkit::detail
