// Whole calls, fits and passes of the driver, on all the threads of the default target.
#include <algorithm>
#include <cmath>
#include <memory>
#include <random>
#include <ranges>

#include "blobs.h"
#include "check/ordered_sum.h"
#include "check/setup.h"
#include "measure.h"
#include "nearkit/nearkit.h"
#include "runtime/host/stopwatch.h"
#include "runtime/text.h"
#include "sums/cluster_sums.h"
#include "sums/score.h"

namespace nearkit::bench {
namespace {

using check::Shape;
using check::Tally;
using check::Unit;
using detail::Storage;

/// Far more than any cache holds.
constexpr int64_t kLargeBytes = 384'000'000;

Job against_memory(std::function<void()> call, std::function<Tally()> check, int64_t bytes) {
  return {std::move(call), std::move(check), {Unit::bytes, bytes}, memory_limit(default_target())};
}

template <class T>
double distance(const T* row, const Matrix<double>& centers, int64_t center) {
  const auto term = [&](int64_t col) { return check::square(row[col] - centers(center, col)); };
  return check::ordered_sum(centers.cols, centers.cols > 16, term);
}

int64_t nearest_center(const float* row, const Matrix<double>& centers) {
  return std::ranges::min(std::views::iota(int64_t{0}, centers.rows), {},
                          [&](int64_t center) { return distance(row, centers, center); });
}

/// Floats use all their digits and many exponents, since that decides the limbs of their sums.
template <class T>
Storage<T> random_values(int64_t count) {
  Storage<T> values(count);
  std::mt19937_64 random(1);
  for (int64_t i = 0; i < count; ++i) {
    const auto bits = static_cast<int64_t>(random());
    values[i] =
        std::is_integral_v<T> ? static_cast<T>(bits >> 48) : static_cast<T>(static_cast<double>(bits) * 0x1p-61);
  }
  return values;
}

template <class T>
Job scan_job(const Shape& shape) {
  const int64_t count = shape.rows;
  const auto values = std::make_shared<Storage<T>>(count), sums = std::make_shared<Storage<T>>(count);
  // Whole numbers, whose float64 sums are the same in any order.
  for (int64_t i = 0; i < count; ++i) (*values)[i] = static_cast<T>(i * 7919 % 1000 - 400);
  const auto check = [=] {
    Tally tally;
    double sum = 0;
    for (int64_t i = 0; i < count; ++i) {
      sum += static_cast<double>((*values)[i]);
      tally.same_bits(static_cast<double>((*sums)[i]), sum, "sums", i);
    }
    return tally;
  };
  return against_memory([=] { inclusive_scan({values->data(), count}, std::span(sums->data(), count)); }, check,
                        2 * count * int64_t{sizeof(T)});
}

/// Rows with random labels and centers, checked as a job would have them before its first pass.
template <class T>
struct Labelled {
  Shape shape;
  Storage<T> values = random_values<T>(shape.rows * shape.cols);
  MatrixView view{values.data(), shape.rows, shape.cols};
  std::vector<int32_t> labels;
  Matrix<double> centers{shape.centers, shape.cols};
  Execution execution;
  detail::Context context{execution, "benchmark"};
  detail::Dataset dataset = detail::make_dataset(context, view, Metric::l2, {});

  explicit Labelled(const Shape& size) : shape(size), labels(size.rows) {
    std::mt19937 random(2);
    for (int32_t& label : labels) label = static_cast<int32_t>(random() % shape.centers);
    centers.values.assign(values.data(), values.data() + shape.centers * shape.cols);
  }

  [[nodiscard]] int64_t bytes() const { return shape.rows * (shape.cols * int64_t{sizeof(T)} + 4); }

  [[nodiscard]] const T* row_at(int64_t row) const { return &values[row * shape.cols]; }

  /// Plain float64 sums of these rows are good to far better than this tolerance, which is far below most values.
  [[nodiscard]] Tally compare_sums(std::span<const double> sums, std::span<const int64_t> counts) const {
    constexpr double kTolerance = 1e-6;
    std::vector<double> expected(shape.centers * shape.cols);
    std::vector<int64_t> members(shape.centers);
    for (int64_t row = 0; row < shape.rows; ++row) {
      ++members[labels[row]];
      for (int64_t col = 0; col < shape.cols; ++col) {
        expected[labels[row] * shape.cols + col] += values[row * shape.cols + col];
      }
    }
    Tally tally;
    for (int64_t i = 0; i < std::ssize(expected); ++i) {
      tally.within(sums[i], expected[i] - kTolerance, expected[i] + kTolerance, "sums", i % shape.cols, i / shape.cols);
    }
    for (int64_t label = 0; label < shape.centers; ++label) {
      tally.same_integer(counts[label], members[label], "counts", label);
    }
    return tally;
  }
};

/// The pass that adds every row to its cluster, as in the first iteration of k-means.
template <class T>
Job sums_pass_job(const Shape& shape) {
  const auto in = std::make_shared<Labelled<T>>(shape);
  const auto sums = std::make_shared<std::unique_ptr<detail::ClusterSums>>();
  const auto call = [=] {
    const detail::Dataset& data = in->dataset;
    const detail::Summands summands{data.points, data.range, data.weights, nullptr, shape.rows};
    *sums = std::make_unique<detail::ClusterSums>(in->context, summands, shape.centers);
    (*sums)->update(in->labels.data(), nullptr);
  };
  const auto check = [=] {
    std::vector<double> weights(shape.centers), values(shape.centers * shape.cols);
    Storage<double> scratch;
    (*sums)->read(detail::ClusterSums::Read::sums, detail::all_rows(shape.centers), weights.data(), values.data(),
                  scratch);
    return in->compare_sums(values, (*sums)->counts());
  };
  return against_memory(call, check, in->bytes());
}

/// The public call also checks its input, which for floats is a second pass over it. The bytes count it once.
template <class T>
Job aggregate_job(const Shape& shape) {
  const auto in = std::make_shared<const Labelled<T>>(shape);
  const auto result = std::make_shared<AggregateResult>();
  return against_memory([=] { *result = aggregate(in->view, in->labels, shape.centers); },
                        [=] { return in->compare_sums(result->sums.values, result->counts); }, in->bytes());
}

template <class T>
Job score_pass_job(const Shape& shape) {
  const auto in = std::make_shared<Labelled<T>>(shape);
  const auto inertia = std::make_shared<double>();
  const auto check = [=] {
    double expected = 0;
    for (int64_t row = 0; row < shape.rows; ++row) expected += distance(in->row_at(row), in->centers, in->labels[row]);
    Tally tally;
    tally.within(*inertia, expected * (1 - 1e-10), expected * (1 + 1e-10), "inertia");
    return tally;
  };
  const auto call = [=] {
    *inertia = detail::sum_of_distances(in->context, in->dataset, in->centers, in->labels.data()).value(in->dataset);
  };
  return against_memory(call, check, in->bytes());
}

/// So small that its time is the overhead of a call.
Job assign_job(const Shape& shape) {
  const auto in = std::make_shared<const Labelled<float>>(shape);
  const auto result = std::make_shared<AssignResult>();
  const auto check = [=] {
    Tally tally;
    for (int64_t row = 0; row < shape.rows; ++row) {
      const int64_t best = nearest_center(in->row_at(row), in->centers);
      tally.same_integer(result->labels[row], best, "labels", row);
      tally.same_bits(result->distances[row], distance(in->row_at(row), in->centers, best), "distances", row);
    }
    return tally;
  };
  return {[=] { *result = assign(in->view, in->centers); },
          check,
          {Unit::float32_operations, 2 * shape.rows * shape.cols * shape.centers},
          kernel_limit(Unit::float32_operations, default_target())};
}

void add(std::string_view name, std::string_view type, const Shape& shape, Job (*prepare)(const Shape&)) {
  add_benchmark(detail::text("call/", name, "/", type, "/", default_target(), "/", shape.name()),
                [=] { return prepare(shape); });
}

template <class T>
void add_passes(std::string_view type, int64_t cols, int64_t k) {
  const Shape shape{kLargeBytes / (cols * int64_t{sizeof(T)}), cols, k};
  add("aggregate", type, shape, aggregate_job<T>);
  if (default_is_gpu()) return;  // These two passes are the host's.
  add("sums_pass", type, shape, sums_pass_job<T>);
  add("score_pass", type, shape, score_pass_job<T>);
}

constexpr int kIterations = 20, kCheckedRows = 200;

/// The work is that of comparing every row with every center, whatever is skipped.
Job fit_job(const Shape& shape, const Execution& execution = {}) {
  const auto rows = std::make_shared<const Matrix<float>>(blobs(shape));
  const auto fit = std::make_shared<KMeansResult>();
  const auto call = [=] {
    const MatrixView start(rows->values.data(), shape.centers, shape.cols);
    *fit = kmeans(*rows, shape.centers,
                  {.initial_centers = start, .max_iter = kIterations, .min_improvement = 0, .execution = execution});
  };
  const auto check = [=] {
    Tally tally;
    for (int64_t row = 0; row < shape.rows; row += shape.rows / kCheckedRows) {
      tally.same_integer(fit->labels[row], nearest_center(&(*rows)(row, 0), fit->centers), "labels", row);
    }
    return tally;
  };
  call();  // A fit may converge early.
  const int64_t passes = fit->iterations + 1;
  return {call, check, {Unit::float32_operations, 2 * passes * shape.rows * shape.cols * shape.centers}, 0};
}

/// The share of a fit that is not spread over the threads. A lent thread that runs at once does all of a parallel loop,
/// so the time outside it is the serial time.
Job serial_job(const Shape& shape) {
  struct Times {
    double all = 0, parallel = 0;
  };
  const auto times = std::make_shared<Times>();
  const auto submit = [=](const std::function<void()>& loop) {
    const detail::Stopwatch stopwatch;
    loop();
    times->parallel += stopwatch.seconds();
  };
  Job job = fit_job(shape, {.threads = 2, .submit = submit});
  *times = {};
  job.call = [=, fit = job.call] {
    const detail::Stopwatch stopwatch;
    fit();
    times->all += stopwatch.seconds();
  };
  job.serial_share = [=] { return 1 - times->parallel / times->all; };
  return job;
}

}  // namespace

void add_call_benchmarks() {
  add("inclusive_scan", "int64", {kLargeBytes / 8}, scan_job<int64_t>);
  add("inclusive_scan", "float64", {kLargeBytes / 8}, scan_job<double>);
  add_passes<float>("float32", 8, 64);
  add_passes<float>("float32", 128, 1024);
  add_passes<uint8_t>("uint8", 784, 256);
  add_passes<double>("float64", 32, 64);
  add("assign", "float32", {1000, 8, 8}, assign_job);
  for (const Shape& shape : {Shape{1'000'000, 13, 8}, {100'000, 32, 4096}}) {
    add_benchmark(detail::text("serial/", default_target(), "/", shape.name()), [=] { return serial_job(shape); });
  }
  for (const Shape& shape : {Shape{1'000'000, 8, 64}, {200'000, 128, 1024}, {50'000, 768, 1024}}) {
    add_benchmark(detail::text("fit/", default_target(), "/", shape.name()), [=] { return fit_job(shape); });
  }
}

}  // namespace nearkit::bench
