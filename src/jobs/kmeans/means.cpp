#include "jobs/kmeans/means.h"

#include <limits>

#include "data/distances.h"

namespace nearkit::detail {

Means::Means(Context& context, Metric metric, const Matrix<double>& centers)
    : context_(context),
      metric_(metric),
      next_(centers),
      masses_(centers.rows),
      squared_shifts_(centers.rows),
      workers_(context) {}

void Means::update_part(const ClusterSums& sums, Indices labels, Worker& worker) {
  const int64_t count = std::ssize(labels), cols = next_.cols;
  double* values = worker.values.reserve(count * cols);
  double* masses = worker.numbers.reserve(2 * count);
  sums.read(ClusterSums::Read::means, labels, masses, values, worker.scratch);
  if (metric_ == Metric::cosine) {
    double *unit = worker.unit.reserve(count * cols), *lengths = masses + count;
    Kernel<kernels::UnitRows>(context_.target(), ElementType::float64)(
        {Array::matrix(values, count, cols), Array::matrix(unit, count, cols), std::span(lengths, count)});
    for (int64_t i = 0; i < count; ++i) masses[i] *= lengths[i] >= kLeastLength ? lengths[i] : 0;
    values = unit;
  }
  for (int64_t i = 0; i < count; ++i) {
    masses_[labels[i]] = masses[i];
    if (masses[i] > 0) std::copy_n(values + i * cols, cols, &next_(labels[i], 0));
  }
}

void Means::measure_shifts(Indices labels, const Matrix<double>& centers, Worker& worker) {
  const Rows rows(next_);
  double* shifts = worker.numbers.reserve(std::ssize(labels));
  Distances(context_.target(), rows, Metric::l2)(0, labels, as_array(centers), labels.data(), shifts, worker.rows);
  for (size_t i = 0; i < labels.size(); ++i) {
    // A square can underflow, and that must not pass for standing still.
    squared_shifts_[labels[i]] = std::max(shifts[i], std::numeric_limits<double>::denorm_min());
  }
}

void Means::update(const ClusterSums& sums, const Matrix<double>& centers) {
  touched_.clear();
  for (int32_t label = 0; label < next_.rows; ++label) {
    if (sums.touched(label)) touched_.push_back(label);
  }
  std::ranges::fill(squared_shifts_, 0.0);
  context_.for_blocks(std::ssize(touched_), Rows(next_).tile_rows(), [&](const Block& block, int worker) {
    const Indices labels = touched().subspan(block.begin, block.size);
    update_part(sums, labels, workers_[worker]);
    measure_shifts(labels, centers, workers_[worker]);
  });
  empty_.clear();
  for (int32_t label = 0; label < next_.rows; ++label) {
    if (masses_[label] == 0) empty_.push_back(label);
  }
}

void Means::narrow_to(std::span<const int64_t> touched) {
  std::vector<double> shifts(next_.rows);
  touched_.clear();
  for (const int64_t label : touched) {
    touched_.push_back(static_cast<int32_t>(label));
    shifts[label] = squared_shifts_[label];
  }
  squared_shifts_ = std::move(shifts);
}

void Means::move_empty(const Matrix<double>& points, const Matrix<double>& centers) {
  for (int64_t i = 0; i < points.rows; ++i) std::copy_n(&points(i, 0), points.cols, &next_(empty_[i], 0));
  measure_shifts(empty().first(points.rows), centers, workers_[0]);
}

void Means::apply(Matrix<double>& centers) const {
  context_.for_blocks(next_.rows, 4 * Rows(next_).tile_rows(), [&](const Block& block, int) {
    for (int64_t label = block.begin; label < block.begin + block.size; ++label) {
      if (squared_shifts_[label] > 0) std::copy_n(&next_(label, 0), next_.cols, &centers(label, 0));
    }
  });
}

}  // namespace nearkit::detail
