#include <numeric>

#include "data/dataset.h"
#include "data/distances.h"
#include "jobs/quantize/palette.h"

namespace nearkit::detail {
namespace {

/// Blocks are added up in their order, so the threads leave no trace in the sum.
class Meter {
 public:
  Meter(QuantizeJob& job, bool all_opaque, const std::vector<Color>& entries, int64_t rows)
      : job_(job),
        rgb_(job, ColorSpace::rgb, !all_opaque, false),
        centers_(rgb_.centers(entries)),
        errors_(ceil_div(rows, kMaxBlockRows)),
        workers_(job) {
    // Opaque colours are their own points, but for an offset.
    for (double& value : centers_.values) value += all_opaque ? 127.5 : 0;
  }

  /// `weights` is null for 1 each.
  void add(const Block& block, int worker, const Color* colors, const int32_t* labels, const uint32_t* weights) {
    auto& [counts, points, scratch] = workers_[worker];
    std::array<double, kMaxBlockRows> errors;
    const int size = block.size;
    MatrixView view(reinterpret_cast<const uint8_t*>(colors), size, 3, 4);
    if (centers_.cols == 4) {
      rgb_.convert({colors, static_cast<size_t>(size)}, Array::matrix(points.reserve(4 * kMaxBlockRows), 4, size));
      view = MatrixView(points.data(), size, 4, 1, size);
    }
    const Rows rows(view);
    Distances(job_.target(), rows, Metric::l2)(0, all_rows(size), as_array(centers_), labels, errors.data(), scratch);
    counts.resize(centers_.rows);
    double sum = 0;
    for (int i = 0; i < size; ++i) {
      const uint32_t weight = weights != nullptr ? weights[i] : 1;
      counts[labels[i]] += weight;
      sum += errors[i] * weight;
    }
    errors_[block.index] = sum;
  }

  Usage total() {
    Usage usage{std::vector<int64_t>(centers_.rows), std::accumulate(errors_.begin(), errors_.end(), 0.0)};
    for (int worker = 0; worker < job_.workers(); ++worker) {
      std::ranges::transform(workers_[worker].counts, usage.counts, usage.counts.begin(), std::plus{});
    }
    return usage;
  }

 private:
  struct Worker {
    std::vector<int64_t> counts;
    Storage<float> points;
    RowScratch scratch;
  };

  QuantizeJob& job_;
  Space rgb_;
  Matrix<double> centers_;
  std::vector<double> errors_;
  PerWorker<Worker> workers_;
};

}  // namespace

Usage usage_by_color(QuantizeJob& job, const DistinctColors& distinct, const Palette& palette) {
  Meter meter(job, distinct.all_opaque(), palette.entries, distinct.size());
  job.for_kernel_blocks(distinct.size(), kMaxBlockRows, [&](const Block& block, int worker) {
    meter.add(block, worker, &distinct.colors[block.begin], &palette.labels[block.begin],
              &distinct.weights[block.begin]);
  });
  return meter.total();
}

Usage usage_by_pixel(QuantizeJob& job, const ImageView& image, bool all_opaque, const std::vector<Color>& entries,
                     std::span<const int32_t> indices) {
  Meter meter(job, all_opaque, entries, std::ssize(indices));
  job.for_kernel_blocks(std::ssize(indices), kMaxBlockRows, [&](const Block& block, int worker) {
    std::array<Color, kMaxBlockRows> colors;
    read_colors(image, block.begin, std::span(colors).first(block.size));
    meter.add(block, worker, colors.data(), &indices[block.begin], nullptr);
  });
  return meter.total();
}

}  // namespace nearkit::detail
