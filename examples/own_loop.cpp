// A loop of the application's own, on its own buffers, from three kernels: k-means with momentum. Only the kernels
// that it calls end up in the program.
#include <nearkit/aggregate.h>
#include <nearkit/assign.h>
#include <nearkit/scan.h>

#include <cstdio>
#include <exception>
#include <vector>

int main() try {
  constexpr int64_t kRows = 3000, kCols = 2, kCenters = 3;
  std::vector<float> points;
  for (int64_t i = 0; i < kRows; ++i) points.insert(points.end(), {float(i % 3 * 10 + i % 2), float(i % 5)});
  const nearkit::MatrixView data(points.data(), kRows, kCols);

  std::vector<double> centers{-3, 0, 8, 9, 30, 1}, velocity(centers.size());
  std::vector<int64_t> ends(kCenters);
  for (int step = 0; step < 40; ++step) {
    const auto nearest = nearkit::assign(data, {centers.data(), kCenters, kCols});
    const auto totals = nearkit::aggregate(data, nearest.labels, kCenters);
    for (size_t i = 0; i < centers.size(); ++i) {
      const double weight = totals.weights[i / kCols];
      if (weight > 0) velocity[i] = 0.2 * velocity[i] + 0.5 * (totals.sums.values[i] / weight - centers[i]);
      centers[i] += velocity[i];
    }
    // Where each cluster would end, were the rows sorted by label.
    nearkit::inclusive_scan(totals.counts, ends);
  }
  for (int64_t c = 0; c < kCenters; ++c) {
    std::printf("center (%.2f, %.2f) ends at row %ld\n", centers[c * kCols], centers[c * kCols + 1], ends[c]);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
