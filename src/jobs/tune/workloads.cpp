#include <algorithm>
#include <memory>
#include <optional>
#include <random>

#include "data/rows.h"
#include "jobs/tune/tune.h"
#include "nearkit/assign.h"
#include "nearkit/kmeans.h"
#include "nearkit/nearest.h"
#include "runtime/fault.h"
#include "runtime/host/stopwatch.h"

namespace nearkit::detail {
namespace {

/// The multiplications in one pass of a workload.
constexpr int64_t kPassProducts = 2'000'000'000;

/// Shorter calls are repeated, and their mean counts.
constexpr double kLeastSeconds = 0.005;

template <class T>
size_t hash_of(const std::vector<T>& values) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

/// Rows, and what keeps them alive.
struct Sample {
  MatrixView rows;
  std::shared_ptr<const void> owner{};

  [[nodiscard]] MatrixView first(int64_t count) const {
    return row_range(rows, 0, std::clamp<int64_t>(count, 1, rows.rows()));
  }
  [[nodiscard]] MatrixView last(int64_t count) const {
    count = std::clamp<int64_t>(count, 1, rows.rows());
    return row_range(rows, rows.rows() - count, count);
  }
  /// As many rows as one pass can afford against so many others.
  [[nodiscard]] int64_t affordable(int64_t others) const {
    return kPassProducts / std::max<int64_t>(others, 128) / (rows.cols() + 32);
  }
};

/// `call` returns a hash of its result's bits.
Workload timed(std::string_view job, ShapeKind kind, const std::function<size_t(const Execution&)>& call) {
  return {job, kind, [call, first = std::optional<size_t>()](const Execution& execution) mutable {
            const Stopwatch stopwatch;
            double calls = 0;
            do {
              const size_t hash = call(execution);
              if (hash != first.value_or(hash))
                throw Error("a result changed with the tuning, which is a fault; try 'nearkit check'");
              first = hash;
              ++calls;
            } while (stopwatch.seconds() < kLeastSeconds);
            return stopwatch.seconds() / calls;
          }};
}

Workload clustering(const Sample& sample, int64_t k) {
  const MatrixView data = sample.first(std::max(sample.affordable(k), 4 * k));
  return timed(
      "kmeans", shape_kind(data.rows(), data.cols(), k), [=, owner = sample.owner](const Execution& execution) {
        const KMeansResult fit = kmeans(data, k, {.max_iter = 10, .min_improvement = 0, .execution = execution});
        return hash_of(fit.centers.values) ^ hash_of(fit.scores);
      });
}

/// Counts only the time from the first iteration's end to the last one's start.
Workload iterating(const Sample& sample, int64_t k) {
  const auto seconds = std::make_shared<double>();
  const auto fit = [=](Execution execution) {
    std::optional<Stopwatch> since;
    execution.progress = [&](const Progress& progress) {
      if (progress.stage != "iterating") return true;
      if (progress.done <= 1) since.emplace();
      *seconds = since->seconds();
      return true;
    };
    const KMeansOptions options{.init = Init::random, .max_iter = 10, .min_improvement = 0, .execution = execution};
    return hash_of(kmeans(sample.rows, k, options).scores);
  };
  const Workload whole = timed("kmeans", shape_kind(sample.rows.rows(), sample.rows.cols(), k), fit);
  return {whole.job, whole.kind, [=](const Execution& execution) {
            whole.time(execution);
            return *seconds;
          }};
}

Workload labelling(const Sample& sample, int64_t k, int64_t batch) {
  if (k > sample.rows.rows()) refuse_value("k", k, "but must be from 1 to the number of rows, ", sample.rows.rows());
  const MatrixView centers = sample.first(k), data = sample.last(batch > 0 ? batch : 4 * sample.affordable(k));
  return timed("assign", shape_kind(data.rows(), data.cols(), k),
               [=, owner = sample.owner](const Execution& execution) {
                 return hash_of(assign(data, centers, {.execution = execution}).labels);
               });
}

Workload searching(const Sample& sample, int64_t k, int64_t batch) {
  const MatrixView base = sample.first(std::max(sample.affordable(250), k)),
                   queries = sample.last(batch > 0 ? batch : 1000);
  return timed("nearest", shape_kind(queries.rows(), base.cols(), base.rows()),
               [=, owner = sample.owner](const Execution& execution) {
                 const NearestResult hits = nearest(base, queries, {.k = k, .execution = execution});
                 return hash_of(hits.indices.values) ^ hash_of(hits.distances.values);
               });
}

/// Two shapes of one kind, so that the parameters suit more than one.
Workload both(const Workload& a, const Workload& b) {
  return {a.job, a.kind, [=](const Execution& execution) { return a.time(execution) + b.time(execution); }};
}

/// Rows around 200 means, from 0 to 255. Each column is `growth` times as wide as the one before.
template <class T>
Sample blobs(int64_t rows, int64_t cols, double growth = 1) {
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
  const auto owner = std::make_shared<const Matrix<T>>(std::move(data));
  return {*owner, owner};
}

}  // namespace

std::vector<Workload> workloads_for(const TuneOptions& options, bool on_gpu) {
  const auto wanted = [&](TuneJob job) {
    return options.job == job || (options.job == TuneJob::kmeans_and_nearest && job != TuneJob::assign);
  };
  std::vector<Workload> all;
  if (const bool given = options.data.rows() > 0; given || on_gpu) {
    // A GPU has only schedules to choose among. They matter with many centers, and an upload would hide them.
    const Sample sample = given ? Sample{options.data} : blobs<uint8_t>(250'000, 128);
    const int64_t neighbors =
        given && options.job == TuneJob::nearest ? options.k : std::min<int64_t>(10, sample.rows.rows());
    if (on_gpu && options.job != TuneJob::nearest) all.push_back(iterating(sample, given ? options.k : 4096));
    if (!on_gpu && wanted(TuneJob::kmeans)) all.push_back(clustering(sample, options.k));
    if (!on_gpu && wanted(TuneJob::assign)) all.push_back(labelling(sample, options.k, options.batch));
    if (wanted(TuneJob::nearest)) all.push_back(searching(sample, neighbors, options.batch));
    return all;
  }

  const Sample narrow = blobs<float>(150'000, 8), table = blobs<float>(50'000, 13, 1.2),
               medium = blobs<float>(20'000, 128), bytes = blobs<uint8_t>(6'000, 784);
  if (options.job != TuneJob::nearest) {
    const auto make = [&](const Sample& sample, int64_t k) {
      return wanted(TuneJob::assign) ? labelling(sample, k, 0) : clustering(sample, k);
    };
    all = {both(make(narrow, 64), make(table, 8)), make(table, 256), both(make(medium, 20), make(bytes, 64)),
           both(make(medium, 256), make(bytes, 256))};
  }
  if (wanted(TuneJob::assign)) all.push_back(both(labelling(medium, 1024, 16), labelling(narrow, 64, 200)));
  if (wanted(TuneJob::nearest)) {
    all.insert(all.end(), {searching(table, 10, 0), both(searching(medium, 10, 2000), searching(bytes, 10, 0)),
                           both(searching(medium, 10, 4), searching(medium, 10, 64))});
  }
  return all;
}

}  // namespace nearkit::detail
