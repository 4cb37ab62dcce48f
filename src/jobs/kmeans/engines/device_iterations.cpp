#include "jobs/kmeans/engines/device_iterations.h"

#include "data/memory.h"

namespace nearkit::detail {
namespace {

using kernels::LedgerEntry;

constexpr int64_t kFields = sizeof(LedgerEntry) / sizeof(double);

/// No cluster has had so many moves, so one that had them in the previous ledger counts as touched.
constexpr double kOtherMoves = -1;

}  // namespace

DeviceIterations::DeviceIterations(DeviceDataset& data, DeviceArray centers, LloydState& state)
    : data_(data),
      state_(state),
      k_(state.centers.rows),
      cols_(state.centers.cols),
      clusters_(data, k_),
      centers_(std::move(centers)),
      next_(data.chunks.queue(), ElementType::float64, k_ * cols_),
      masses_(data.chunks.queue(), ElementType::float64, k_),
      lengths_(data.chunks.queue(), ElementType::float64, k_),
      point_(data.chunks.queue(), ElementType::float64, cols_),
      ledger_(data.chunks.queue(), ElementType::float64, k_ * kFields),
      previous_(data.chunks.queue(), ElementType::float64, k_ * kFields),
      resuming_(!state.scores.empty()) {
  data.chunks.fill(previous_.all(), kOtherMoves);
  state.tracker.point.empty() ? data.chunks.fill(point_.all(), 0) : point_.upload(state.tracker.point.data(), cols_);
}

Footprint DeviceIterations::footprint(int64_t cols, int64_t k) {
  // Under cosine, the means are a temporary.
  return {.fixed = center_bytes(3, k, cols) + (cols + 2 * k * (kFields + 1)) * kBytes<double>};
}

DeviceIterations::Ledger DeviceIterations::download(const DeviceArray& ledger) const {
  Ledger entries(k_);
  ledger.download(entries.data(), ledger.size());
  return entries;
}

void DeviceIterations::find_next_centers() {
  const DeviceSums& sums = clusters_.sums();
  Kernel<kernels::NextCenters>(
      data_.chunks.target(), ElementType::int64,
      data_.host.metric == Metric::cosine ? "cosine" : "")({.sums = sums.sums(),
                                                            .units = sums.units(),
                                                            .weight_units = sums.weight_units(),
                                                            .centers = matrix(centers_),
                                                            .weighted = int32_t{data_.weights.given()},
                                                            .factor = 1 / sums.limbs().factor(),
                                                            .least_length = kLeastLength,
                                                            .masses = masses_.all(),
                                                            .lengths = lengths_.all(),
                                                            .next = matrix(next_)});
}

void DeviceIterations::keep_ledger(const Array& totals) {
  Kernel<kernels::KeepLedger>(data_.chunks.target(), ElementType::float64,
                              order_variant(cols_))({.sums = clusters_.sums().sums(),
                                                     .masses = masses_.all(),
                                                     .next = matrix(next_),
                                                     .centers = matrix(centers_),
                                                     .point = point_.all(),
                                                     .previous = previous_.matrix(k_, kFields),
                                                     .rounding = state_.tracker.rounding(),
                                                     .cosine = int32_t{data_.host.metric == Metric::cosine},
                                                     .ledger = ledger_.matrix(k_, kFields),
                                                     .totals = totals});
}

void DeviceIterations::keep_ledger_again() {
  totals_ = clusters_.totals([&](const Array& totals) { keep_ledger(totals); });
}

/// Makes up the previous ledger from the state.
void DeviceIterations::resume() {
  Ledger entries = download(ledger_);
  for (const int64_t label : state_.touched) entries[label].moves = kOtherMoves;
  for (int64_t label = 0; !state_.tracker.point.empty() && label < k_; ++label) {
    entries[label].mass = state_.tracker.masses[label];
    entries[label].between = state_.tracker.between[label];
  }
  previous_.upload(entries.data(), previous_.size());
  keep_ledger_again();
}

Iterations::Changes DeviceIterations::relabel() {
  totals_ = clusters_.relabel(matrix(centers_), [&](const Array& totals) {
    find_next_centers();
    keep_ledger(totals);
  });
  if (std::exchange(resuming_, false)) resume();
  return {static_cast<int64_t>(totals_.touched), static_cast<int64_t>(totals_.empty)};
}

void DeviceIterations::complete_state() {
  state_.centers.values = centers_.download<double>(k_ * cols_);
  state_.touched.clear();
  for (int64_t label = 0; const LedgerEntry& entry : download(ledger_)) {
    if (entry.terms.touched != 0) state_.touched.push_back(label);
    ++label;
  }
  if (state_.tracker.point.empty()) return;
  state_.tracker.masses.clear();
  state_.tracker.between.clear();
  for (const LedgerEntry& entry : download(previous_)) {
    state_.tracker.masses.push_back(entry.mass);
    state_.tracker.between.push_back(entry.between);
  }
}

std::optional<double> DeviceIterations::estimate() {
  if (state_.tracker.point.empty()) return std::nullopt;
  return state_.tracker.estimate({totals_.change, totals_.change_error}, {totals_.gain, totals_.gain_error});
}

void DeviceIterations::anchor(double inertia) {
  const std::vector<double> masses = masses_.download<double>(k_);
  const int64_t heaviest = std::ranges::max_element(masses) - masses.begin();
  state_.tracker.set_point(next_.download<double>(cols_, heaviest * cols_));
  data_.chunks.queue().copy(next_.part(heaviest * cols_, cols_), point_.all());
  keep_ledger_again();
  state_.tracker.anchor(inertia, {totals_.gain, totals_.gain_error});
}

double DeviceIterations::advance(const Matrix<double>& points) {
  if (points.rows > 0) {
    const std::vector<double> masses = masses_.download<double>(k_);
    for (int64_t label = 0, moved = 0; moved < points.rows; ++label) {
      if (masses[label] != 0) continue;
      next_.upload(&points(moved++, 0), cols_, label * cols_);
      previous_.upload(&kOtherMoves, 1, label * kFields + int64_t{offsetof(LedgerEntry, moves) / sizeof(double)});
    }
    keep_ledger_again();
  }
  std::swap(centers_, next_);
  std::swap(ledger_, previous_);
  return totals_.squared_shift;
}

void DeviceIterations::finish(KMeansResult& result) {
  for (const LedgerEntry& entry : download(ledger_)) result.counts.push_back(static_cast<int64_t>(entry.rows));
  result.labels = clusters_.labels();
  result.centers = {k_, cols_, centers_.download<double>(k_ * cols_)};
}

}  // namespace nearkit::detail
