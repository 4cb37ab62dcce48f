#include "jobs/quantize/lloyd_step.h"

#include <numeric>

#include "data/dataset.h"

namespace nearkit::detail {
namespace {

/// Errors are added up in stretches of the same length on every target, so their total has the same bits.
constexpr int64_t kStretch = 256;

/// A call to a device costs more than leaving centers out saves.
constexpr int64_t kDeviceRun = 1 << 16;

constexpr int kRunsInTask = 32;
static_assert(kRowPadding % kColorPadding == 0 && kStretch % kColorPadding == 0);

}  // namespace

ColorLabeler::ColorLabeler(QuantizeJob& job, const ColorData& data)
    : job_(job),
      data_(data),
      nearest_(job.kernel_target(), ElementType::float32),
      run_size_(job.on_gpu() ? kDeviceRun : kStretch) {
  const auto add_runs = [&](int64_t begin, int64_t end) {
    for (; begin < end; begin += run_size_) runs_.push_back({begin, std::min(run_size_, end - begin)});
  };
  add_runs(0, data.distinct.first_opaque);
  first_opaque_run_ = std::ssize(runs_);
  add_runs(data.distinct.first_opaque, data.distinct.size());
  job.for_blocks(std::ssize(runs_), kRunsInTask, [&](const Block& block, int) {
    for (Run& run : std::span(runs_).subspan(block.begin, block.size)) {
      for (int64_t c = 0; c < data.points.cols(); ++c) {
        // In the points' own steps, since only a loop over integers vectorises.
        int32_t low = INT32_MAX, high = INT32_MIN;
        for (const float value : std::span(&data.points(run.begin, c), run.size)) {
          low = std::min(low, static_cast<int32_t>(value * 0x1p16F));
          high = std::max(high, static_cast<int32_t>(value * 0x1p16F));
        }
        run.box.low[c] = low * 0x1p-16;
        run.box.high[c] = high * 0x1p-16;
      }
    }
  });
}

void ColorLabeler::label_runs(const Block& runs, const Matrix<double>& centers, std::span<const int32_t> allowed,
                              std::span<int32_t> labels, double* errors) const {
  const Points middles(runs.size, centers.cols);
  for (int64_t i = 0; i < runs.size; ++i) {
    const Point<4> middle = runs_[runs.begin + i].box.center();
    for (int64_t c = 0; c < centers.cols; ++c) middles(i, c) = static_cast<float>(middle[c]);
  }
  const Storage<int32_t> leaders(kRowPadding), rivals(std::ssize(allowed)), found(run_size_);
  const Storage<double> distances(run_size_);
  const auto find = [&](const Points& points, int64_t begin, int64_t size, Indices candidates, int32_t* out) {
    const int64_t padded = round_up(size, kColorPadding);
    nearest_.with_transfers({points.array(begin, padded), as_array(centers), candidates, std::span(out, padded),
                             std::span(distances.data(), padded)});
  };
  find(middles, 0, runs.size, allowed, leaders.data());

  for (int64_t i = 0; i < runs.size; ++i) {
    const Run& run = runs_[runs.begin + i];
    const auto filter = [&](auto in_cols) { return in_cols.rivals(run.box, leaders[i], allowed, rivals.data()); };
    const double* places = centers.values.data();
    find(data_.points, run.begin, run.size,
         centers.cols == 3 ? filter(CenterFilter<3>{places}) : filter(CenterFilter<4>{places}), found.data());
    std::copy_n(found.data(), run.size, &labels[run.begin]);
    const uint32_t* const weights = &data_.distinct.weights[run.begin];
    for (int64_t at = 0; at < run.size; at += kStretch) {
      const double* const stretch = &distances[at];
      errors[(i * run_size_ + at) / kStretch] =
          std::inner_product(stretch, stretch + std::min(kStretch, run.size - at), weights + at, 0.0);
    }
  }
}

double ColorLabeler::label(const Matrix<double>& centers, int64_t first_opaque, std::span<int32_t> labels) const {
  std::vector<int32_t> all(centers.rows);
  std::iota(all.begin(), all.end(), 0);
  const int64_t stretches = run_size_ / kStretch;
  std::vector<double> errors(runs_.size() * stretches);
  const auto label_kind = [&](int64_t begin, int64_t end, int64_t first_center) {
    job_.for_kernel_blocks(end - begin, kRunsInTask, [&](Block runs, int) {
      runs.begin += begin;
      label_runs(runs, centers, std::span(all).subspan(first_center), labels, &errors[runs.begin * stretches]);
    });
  };
  label_kind(0, first_opaque_run_, 0);
  label_kind(first_opaque_run_, std::ssize(runs_), first_opaque);
  return std::accumulate(errors.begin(), errors.end(), 0.0);
}

ColorMeans color_means(QuantizeJob& job, const ColorData& data, std::span<const int32_t> labels, int64_t k) {
  constexpr int64_t kWeight = 4, kSums = 5;
  const Kernel<kernels::ColorSums> add_up(job.kernel_target(), ElementType::float32);
  const int64_t rows = data.distinct.size(), cols = data.points.cols();
  const int64_t shares = job.on_gpu() ? 1 : std::clamp<int64_t>(rows / (4 * k + 4096), 1, std::min(job.workers(), 4));
  const Storage<int64_t> sums(shares * k * kSums);
  job.for_kernel_blocks(shares, 1, [&](const Block& share, int) {
    const int64_t begin = rows * share.index / shares, count = rows * (share.index + 1) / shares - begin;
    add_up.with_transfers({data.points.array(begin, count), std::span(&data.distinct.weights[begin], count),
                           labels.subspan(begin, count), static_cast<int32_t>(k),
                           Array::matrix(&sums[share.index * k * kSums], k, kSums)});
  });
  for (int64_t share = 1; share < shares; ++share) {
    std::transform(sums.data(), &sums[k * kSums], &sums[share * k * kSums], sums.data(), std::plus{});
  }
  ColorMeans result{{k, cols}, {}};
  for (int64_t label = 0; label < k; ++label) {
    const double weight = result.weights.emplace_back(sums[label * kSums + kWeight]);
    for (int64_t c = 0; c < cols; ++c) {
      result.means.values.push_back(static_cast<double>(sums[label * kSums + c]) * 0x1p-16 / std::max(weight, 1.0));
    }
  }
  return result;
}

}  // namespace nearkit::detail
