#include <numeric>

#include "data/dataset.h"
#include "data/distances.h"
#include "jobs/quantize/palette.h"

namespace nearkit::detail {

Usage measure_usage(QuantizeJob& job, const ImageView& image, const DistinctColors& distinct, const Palette& palette,
                    Indices dithered) {
  const bool by_pixel = !dithered.empty();
  const Indices labels = by_pixel ? dithered : palette.labels;
  const Space rgb(job, ColorSpace::rgb, !distinct.all_opaque(), false);
  Matrix<double> centers = rgb.centers(palette.entries);
  // Opaque colours are their own points, but for an offset.
  for (double& value : centers.values) value += distinct.all_opaque() ? 127.5 : 0;

  struct Worker {
    std::vector<int64_t> counts;
    Storage<Color> pixels;
    Storage<float> points;
    RowScratch scratch;
  };
  PerWorker<Worker> workers(job);
  // Blocks are added up in their order, so the threads leave no trace in the sum.
  std::vector<double> sums(ceil_div(std::ssize(labels), kMaxBlockRows));
  job.for_kernel_blocks(std::ssize(labels), kMaxBlockRows, [&](const Block& block, int worker) {
    auto& [counts, pixels, points, scratch] = workers[worker];
    const int size = block.size;
    if (by_pixel) read_colors(image, block.begin, std::span(pixels.reserve(kMaxBlockRows), size));
    const Color* colors = by_pixel ? pixels.data() : &distinct.colors[block.begin];
    MatrixView view(reinterpret_cast<const uint8_t*>(colors), size, 3, 4);
    if (centers.cols == 4) {
      rgb.convert(std::span(colors, size), Array::matrix(points.reserve(4 * kMaxBlockRows), 4, size));
      view = MatrixView(points.data(), size, 4, 1, size);
    }
    const Rows rows(view);
    const int32_t* entries = &labels[block.begin];
    std::array<double, kMaxBlockRows> errors;
    Distances(job.target(), rows, Metric::l2)(0, all_rows(size), as_array(centers), entries, errors.data(), scratch);
    counts.resize(centers.rows);
    const uint32_t* weights = by_pixel ? nullptr : &distinct.weights[block.begin];
    double sum = 0;
    for (int i = 0; i < size; ++i) {
      const uint32_t weight = weights != nullptr ? weights[i] : 1;
      counts[entries[i]] += weight;
      sum += errors[i] * weight;
    }
    sums[block.index] = sum;
  });

  Usage usage{std::vector<int64_t>(centers.rows), std::accumulate(sums.begin(), sums.end(), 0.0)};
  for (int worker = 0; worker < job.workers(); ++worker) {
    std::ranges::transform(workers[worker].counts, usage.counts, usage.counts.begin(), std::plus{});
  }
  return usage;
}

}  // namespace nearkit::detail
