#include "cli/tune_workloads.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>

#include "data/rows.h"
#include "nearkit/kmeans.h"
#include "nearkit/nearest.h"

namespace nearkit::cli {
namespace {

/// The multiplications in one pass of a workload.
constexpr int64_t kPassProducts = 2'000'000'000;

template <class T>
size_t hash_of(const std::vector<T>& values) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

/// `owner` keeps the rows alive.
Workload clustering(const MatrixView& data, int64_t k, const std::shared_ptr<const void>& owner = {}) {
  return {"kmeans", [data, k, owner](const Execution& execution) {
            const KMeansResult fit = kmeans(data, k, {.max_iter = 8, .min_improvement = 0, .execution = execution});
            return hash_of(fit.centers.values) ^ hash_of(fit.labels) ^ hash_of(fit.scores);
          }};
}

/// The last rows are the queries.
Workload searching(const MatrixView& data, int64_t queries, const std::shared_ptr<const void>& owner = {}) {
  return {"nearest", [data, queries, owner](const Execution& execution) {
            const NearestResult hits = nearest(data, detail::row_range(data, data.rows() - queries, queries),
                                               {.k = std::min<int64_t>(10, data.rows()), .execution = execution});
            return hash_of(hits.indices.values) ^ hash_of(hits.distances.values);
          }};
}

/// Rows around 200 means, from 0 to 255. Each column is `growth` times as wide as the one before.
template <class T>
std::shared_ptr<const Matrix<T>> blobs(int64_t rows, int64_t cols, double growth = 1) {
  constexpr int64_t kMeans = 200;
  std::mt19937 random(1);
  const auto bell = [&] { return static_cast<double>((random() >> 16) + (random() >> 16)) * 0x1p-10; };
  std::vector<double> means(kMeans * cols);
  std::ranges::generate(means, bell);
  Matrix<T> data{rows, cols, std::vector<T>(rows * cols)};
  for (int64_t row = 0; row < rows; ++row) {
    const double* mean = &means[static_cast<int64_t>(random() % kMeans) * cols];
    double scale = 1;
    for (int64_t col = 0; col < cols; ++col) {
      data(row, col) = static_cast<T>((mean[col] + bell()) * scale);
      scale *= growth;
    }
  }
  return std::make_shared<const Matrix<T>>(std::move(data));
}

}  // namespace

std::vector<Workload> standard_workloads() {
  const auto narrow = blobs<float>(150'000, 8), medium = blobs<float>(20'000, 128),
             uneven = blobs<float>(15'000, 64, 1.2);
  const auto bytes = blobs<uint8_t>(8'000, 784);
  return {clustering(*narrow, 64, narrow), clustering(*medium, 256, medium), clustering(*uneven, 256, uneven),
          clustering(*bytes, 128, bytes),  searching(*medium, 2000, medium), searching(*medium, 8, medium),
          searching(*bytes, 1000, bytes)};
}

std::vector<Workload> workloads_on(const MatrixView& data, int64_t k) {
  const int64_t row_work = data.cols() + 32;
  const auto first = [&](int64_t wanted) { return detail::row_range(data, 0, std::min(wanted, data.rows())); };
  const MatrixView base = first(std::max<int64_t>(kPassProducts / 250 / row_work, 1));
  return {clustering(first(std::max(kPassProducts / std::max<int64_t>(k, 128) / row_work, 4 * k)), k),
          searching(base, std::min<int64_t>(base.rows(), 1000))};
}

}  // namespace nearkit::cli
