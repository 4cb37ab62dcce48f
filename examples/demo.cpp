// Clusters pictures of 28 x 28 pixels, and draws the centers as a contact sheet.
// Usage: nearkit-demo [SHEET.png [PICTURES]]
#include <nearkit/nearkit.h>

#include <algorithm>
#include <chrono>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "files/output_set.h"
#include "io/array_reader.h"
#include "io/image/image.h"

namespace {

constexpr const char* fashion_mnist = "/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz";
constexpr int64_t side = 28;
constexpr int64_t sheet_cols = 16;
constexpr int64_t sheet_rows = 8;
constexpr int64_t k = sheet_rows * sheet_cols;

/// Noisy discs, rings, squares and crosses of random size and place.
nearkit::Matrix<uint8_t> generate_pictures(int64_t count) {
  std::mt19937 random;
  const auto uniform = [&](double low, double high) {
    return low + (high - low) * 0x1p-32 * static_cast<double>(random());
  };
  nearkit::Matrix<uint8_t> pictures{count, side * side};
  pictures.values.reserve(static_cast<size_t>(count * side * side));
  for (int64_t row = 0; row < count; ++row) {
    const double middle_x = uniform(11, 16);
    const double middle_y = uniform(11, 16);
    const double radius = uniform(5, 11);
    for (int y = 0; y < side; ++y) {
      for (int x = 0; x < side; ++x) {
        const double dx = std::abs(x - middle_x);
        const double dy = std::abs(y - middle_y);
        const bool round = row % 4 < 2;
        const double distance = round ? std::sqrt(dx * dx + dy * dy) : std::max(dx, dy);
        const bool cut_out = row % 2 == 1 && (round ? distance < radius - 3 : std::min(dx, dy) > 2);
        pictures.values.push_back(
            static_cast<uint8_t>(distance < radius && !cut_out ? uniform(180, 255) : uniform(0, 40)));
      }
    }
  }
  return pictures;
}

/// The largest cluster comes first.
nearkit::io::Image contact_sheet(const nearkit::KMeansResult& fit) {
  constexpr int64_t zoom = 2;
  constexpr int64_t gap = 2;
  constexpr int64_t pitch = side * zoom + gap;
  constexpr uint8_t frame_gray = 64;
  std::vector<size_t> order(k);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return fit.counts[a] > fit.counts[b]; });

  nearkit::Matrix<uint8_t> sheet{sheet_rows * pitch + gap, sheet_cols * pitch + gap};
  sheet.values.assign(static_cast<size_t>(sheet.rows * sheet.cols), frame_gray);
  for (int64_t cell = 0; cell < k; ++cell) {
    const auto label = static_cast<int64_t>(order[static_cast<size_t>(cell)]);
    for (int64_t y = 0; y < side * zoom; ++y) {
      for (int64_t x = 0; x < side * zoom; ++x) {
        const double value = std::clamp(fit.centers(label, y / zoom * side + x / zoom), 0.0, 255.0);
        sheet(cell / sheet_cols * pitch + gap + y, cell % sheet_cols * pitch + gap + x) =
            static_cast<uint8_t>(std::lround(value));
      }
    }
  }
  return {sheet.cols, sheet.rows, {sheet.rows * sheet.cols, 1, sheet.values}};
}

void cluster(const nearkit::MatrixView& pictures, const std::string& source, const std::string& sheet_path) {
  if (pictures.cols() != side * side) {
    throw nearkit::InvalidInput(source + ": has " + std::to_string(pictures.cols()) + " columns, not 28 x 28");
  }
  nearkit::KMeansResult fit;
  nearkit::io::OutputSet outputs({source});
  outputs.add(sheet_path, [&](nearkit::io::Sink& sink) { nearkit::io::write_png(sink, contact_sheet(fit)); });
  std::printf("Clustering %" PRId64 " pictures (%s) around %" PRId64 " centers\n", pictures.rows(), source.c_str(), k);
  std::fflush(stdout);

  const auto start = std::chrono::steady_clock::now();
  fit = nearkit::kmeans(pictures, k, {.seed = 1});
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

  outputs.commit();
  for (const std::string& warning : fit.warnings) std::fprintf(stderr, "warning: %s\n", warning.c_str());
  std::printf("time     %.2f s for seeding and %d iterations on %s\n", time.count(), fit.iterations,
              fit.target.c_str());
  std::printf("score    %.1f (the mean squared error; %.1f after seeding)\n", fit.scores.back(), fit.scores.front());
  std::printf("centers  %s\n", sheet_path.c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string sheet_path = argc > 1 ? argv[1] : "centers.png";
  if (argc > 3 || sheet_path.starts_with('-')) {
    std::fputs("usage: nearkit-demo [SHEET.png [PICTURES]]\n", stderr);
    return 2;
  }
  if (argc > 2 || std::filesystem::exists(fashion_mnist)) {
    const std::string source = argc > 2 ? argv[2] : fashion_mnist;
    cluster(nearkit::io::read_array(source).view, source, sheet_path);
  } else {
    cluster(generate_pictures(60'000), "generated, as dataset-fashion-mnist is not installed", sheet_path);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "nearkit-demo: %s\n", error.what());
  return 1;
}
