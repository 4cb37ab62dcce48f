// The jobs that the bundle times beside bench/bundle/torch_jobs.py, and the sweep of a device's alternative schedules.
// Inputs start and results end in host memory, and each result has to be the CPU's.
#include <cmath>
#include <map>
#include <memory>
#include <set>

#include "blobs.h"
#include "check/table_row.h"
#include "measure.h"
#include "nearkit/nearkit.h"
#include "runtime/profile.h"
#include "runtime/text.h"

namespace nearkit::bench {
namespace {

using check::Shape;
using check::Tally;
using check::Unit;

constexpr int kIterations = 25, kNeighbors = 10, kRowsPerQuery = 100, kNarrowCols = 8;
const Execution kOnCpu{.target = "auto"};

/// Large inputs and the CPU's results take seconds, and the sweep comes back to them.
template <class Make>
const auto& kept(const std::string& name, const Make& make) {
  static std::map<std::string, std::invoke_result_t<Make>> all;
  if (!all.contains(name)) all.emplace(name, make());
  return all.at(name);
}

const Matrix<float>& rows_of(const Shape& shape) {
  return kept(shape.name(), [&] { return blobs(shape); });
}

/// `run(execution)` returns a result, and `compare(tally, result, the CPU's)` judges it.
template <class Run, class Compare>
Job beside_cpu(const std::string& name, const Execution& execution, const check::Work& work, Run run, Compare compare) {
  const auto result = std::make_shared<std::invoke_result_t<Run, Execution>>();
  const auto check = [=] {
    Tally tally;
    compare(tally, *result, kept(name, [&] { return run(kOnCpu); }));
    return tally;
  };
  return {[=] { *result = run(execution); }, check, work};
}

/// Its work is that of kIterations, however many a seeded fit takes.
Job kmeans_job(const Shape& shape, const Execution& execution, bool seeded) {
  const Matrix<float>* rows = &rows_of(shape);
  const auto run = [=](const Execution& on) {
    if (seeded) return kmeans(*rows, shape.centers, {.execution = on});
    const MatrixView start(rows->values.data(), shape.centers, shape.cols);
    return kmeans(*rows, shape.centers,
                  {.initial_centers = start, .max_iter = kIterations, .min_improvement = 0, .execution = on});
  };
  const auto compare = [](Tally& tally, const KMeansResult& found, const KMeansResult& expected) {
    tally.expect(found.labels == expected.labels, "labels");
    tally.expect(found.centers.values == expected.centers.values, "centers");
  };
  const int64_t products = (kIterations + 1) * shape.rows * shape.cols * shape.centers;
  return beside_cpu(detail::text(seeded, shape.name()), execution, {Unit::float32_operations, 2 * products}, run,
                    compare);
}

Job fit_job(const Shape& shape, const Execution& execution) { return kmeans_job(shape, execution, true); }
Job lloyd_job(const Shape& shape, const Execution& execution) { return kmeans_job(shape, execution, false); }
Job narrow_job(const Shape& shape, const Execution& execution) {
  return lloyd_job({shape.rows, kNarrowCols, shape.centers}, execution);
}

Job top_job(const Shape& shape, const Execution& execution) {
  const Matrix<float>* rows = &rows_of(shape);
  const MatrixView queries(rows->values.data(), shape.rows / kRowsPerQuery, shape.cols);
  return beside_cpu(
      shape.name(), execution, {Unit::float32_operations, 2 * queries.rows() * shape.rows * shape.cols},
      [=](const Execution& on) { return nearest(*rows, queries, {.k = kNeighbors, .execution = on}); },
      [](Tally& tally, const NearestResult& found, const NearestResult& expected) {
        tally.expect(found.indices.values == expected.indices.values, "neighbours");
      });
}

/// The two halves of the rows' values are the logits, with 250 rows run together.
Job kl_job(const Shape& shape, const Execution& execution) {
  const int64_t rows = shape.rows / 500, cols = 250 * shape.cols;
  const float* values = rows_of(shape).values.data();
  const ArrayView p(values, {rows, cols}), q(values + rows * cols, {rows, cols});
  return beside_cpu(
      shape.name(), execution, {Unit::bytes, 2 * rows * cols * int64_t{sizeof(float)}},
      [=](const Execution& on) { return kl_divergence(p, q, {.logits = true, .execution = on}); },
      [](Tally& tally, const KLResult& found, const KLResult& expected) {
        tally.within(found.value, expected.value * (1 - 1e-5), expected.value * (1 + 1e-5), "divergence");
      });
}

using Prepare = Job (*)(const Shape&, const Execution&);

/// Every alternative of the device's target, in a job that leans on its group, after that group's default.
void add_sweep(const Shape& shape) {
  const std::map<std::string_view, Prepare> jobs{
      {"center_bytes", lloyd_job}, {"center_floats", lloyd_job}, {"neighbor_bytes", top_job}, {"products", narrow_job}};
  const int target = detail::named_target(default_target()).index;
  std::set<std::pair<std::string, std::string>> schedules;
  for (const check::TableRow& row : check::table_rows()) {
    if (row.row().target != target || row.row().alternative.empty()) continue;
    schedules.emplace(row.row().group, "");
    schedules.emplace(row.row().group, row.row().alternative);
  }
  for (const auto& [group, alternative] : schedules) {
    detail::ProfileState state{.target = target, .tuning = detail::default_tuning(target)};
    if (!alternative.empty()) state.tuning.schedules[group] = alternative;
    const Execution execution{.profile = detail::ProfileState::make(state)};
    add_benchmark(detail::text("sweep/", group, "/", alternative.empty() ? "default" : alternative, "/", shape.name()),
                  [=, prepare = jobs.at(group)] { return prepare(shape, execution); });
  }
}

}  // namespace

void add_card_benchmarks() {
  if (!default_is_gpu()) return;
  // The second is small enough for the PTX interpreter.
  for (const Shape& shape : {Shape{1'000'000, 128, 1000}, {1000, 32, 10}}) {
    for (const auto& [name, prepare] :
         std::map<std::string, Prepare>{{"fit", fit_job}, {"lloyd", lloyd_job}, {"top10", top_job}, {"kl", kl_job}}) {
      add_benchmark(detail::text("card/", name, "/device/", shape.name()),
                    [=, job = prepare] { return job(shape, {}); });
      add_benchmark(detail::text("card/", name, "/cpu/", shape.name()),
                    [=, job = prepare] { return job(shape, kOnCpu); });
    }
    add_sweep(shape);
  }
}

}  // namespace nearkit::bench
