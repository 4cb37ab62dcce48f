// The jobs that the bundle times beside its peers, and the sweep of a device's alternative schedules. Inputs start and
// results end in host memory, and each result has to be the CPU's.
//
// NEARKIT_BENCH_ROWS may name a .npy file of float32 or float16 rows, and NEARKIT_BENCH_K the numbers of centers for
// it, with spaces between.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <regex>
#include <set>

#include "blobs.h"
#include "check/table_row.h"
#include "data/rows.h"
#include "measure.h"
#include "nearkit/nearkit.h"
#include "runtime/environment.h"
#include "runtime/profile.h"
#include "runtime/stopwatch.h"
#include "runtime/text.h"

namespace nearkit::bench {
namespace {

using check::Shape;
using check::Tally;
using check::Unit;

constexpr int kIterations = 20, kNeighbors = 10, kRowsPerQuery = 100;
/// What a check may cost the CPU: the products in an iteration of a whole fit, and the pairs of a sample of rows.
constexpr int64_t kCheckedProducts = int64_t{1} << 37, kCheckedPairs = int64_t{1} << 30;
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

/// Takes only the header that NumPy writes for a matrix of floats, since nearkit::io is not in every build.
MatrixView rows_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string header;
  std::getline(file.seekg(10), header);
  std::smatch found;
  if (!std::regex_search(header, found,
                         std::regex(R"('<f([24])', 'fortran_order': False, 'shape': \((\d+), (\d+)\))"))) {
    throw Error(path.string() + " is not a .npy file of float32 or float16 rows");
  }
  const int64_t size = std::stoll(found[1]), rows = std::stoll(found[2]), cols = std::stoll(found[3]);
  const std::vector<char>& values = kept(path.string(), [&] {
    std::vector<char> bytes(rows * cols * size);
    if (!file.read(bytes.data(), std::ssize(bytes))) throw Error(path.string() + " is cut short");
    return bytes;
  });
  return {values.data(), size == 2 ? ElementType::float16 : ElementType::float32, rows, cols, cols * size, size};
}

MatrixView first_rows(const MatrixView& rows, int64_t count) {
  return detail::row_range(rows, 0, std::min(count, rows.rows()));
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

/// A default fit, or kIterations from the first k rows.
struct Fit {
  std::string set;  // Names the rows.
  MatrixView rows;
  int64_t k = 0;
  bool seeded = false;

  [[nodiscard]] KMeansResult run(const Execution& on) const {
    if (seeded) return kmeans(rows, k, {.execution = on});
    return kmeans(
        rows, k,
        {.initial_centers = first_rows(rows, k), .max_iter = kIterations, .min_improvement = 0, .execution = on});
  }
};

/// Prints the time of the seeding, or else of the iterations. The rows are on the device before either begins.
KMeansResult run_timed(const Fit& fit, Execution execution, const std::string& label) {
  const detail::Stopwatch stopwatch;
  std::optional<double> seeding, iterating;
  execution.progress = [&](const Progress& progress) {
    if (progress.stage == "seeding" && !seeding) seeding = stopwatch.seconds();
    if (progress.stage == "iterating" && !iterating) iterating = stopwatch.seconds();
    return true;
  };
  KMeansResult result = fit.run(execution);
  const double end = stopwatch.seconds();
  if (!iterating || (fit.seeded && !seeding)) throw Error("the fit did not report its stages");
  std::cout << label << ' ' << std::llround(1e6 * (fit.seeded ? *iterating - *seeding : end - *iterating)) << " us";
  if (!fit.seeded) std::cout << ' ' << result.iterations << " iterations";
  std::cout << '\n' << std::flush;
  return result;
}

/// Prints how many labels differ from those that float64 gives the same centers. A fit that the CPU can afford has
/// to have its bits too.
Tally check_fit(const Fit& fit, const KMeansResult& found, const std::string& label) {
  Tally tally;
  const AssignResult exact = assign(first_rows(fit.rows, kCheckedPairs / fit.k), found.centers, {.execution = kOnCpu});
  for (int64_t row = 0; row < std::ssize(exact.labels); ++row) {
    tally.same_integer(found.labels[row], exact.labels[row], "label", row);
  }
  std::cout << label << ' ' << tally.mismatches() << " of " << tally.compared() << " labels differ\n" << std::flush;
  if (fit.rows.rows() * fit.rows.cols() * fit.k > kCheckedProducts) return tally;
  const KMeansResult& expected =
      kept(detail::text(fit.set, "/", fit.k, "/", fit.seeded), [&] { return fit.run(kOnCpu); });
  tally.expect(found.labels == expected.labels, "labels");
  tally.expect(found.centers == expected.centers, "centers");
  return tally;
}

/// Its work is that of kIterations, however many a seeded fit takes.
Job kmeans_job(const Fit& fit, const Execution& execution, const std::string& label) {
  const auto result = std::make_shared<KMeansResult>();
  const int64_t products = (kIterations + 1) * fit.rows.rows() * fit.rows.cols() * fit.k;
  return {[=] { *result = run_timed(fit, execution, label); },
          [=] { return check_fit(fit, *result, label); },
          {Unit::float32_operations, 2 * products}};
}

/// `rows()` is called only for a benchmark that is selected. `size` ends the benchmarks' names.
template <class Rows>
void add_kmeans(const std::string& set, int64_t k, const std::string& size, const Rows& rows) {
  for (const bool seeded : {false, true}) {
    const std::string label = detail::text("kmeans/", set, "/", k, seeded ? "/nearkit-seeding" : "/nearkit");
    add_benchmark(detail::text("card/", seeded ? "fit" : "lloyd", "/device/", size),
                  [=] { return kmeans_job({set, rows(), k, seeded}, {}, label); });
  }
}

void add_file(const std::filesystem::path& path, std::string_view ks) {
  const std::string set = path.stem().string();
  while (!ks.empty()) {
    int64_t k = 0;
    if (!detail::read_number(detail::take_word(ks), k) || k < 1) throw Error("NEARKIT_BENCH_K takes positive numbers");
    add_kmeans(set, k, detail::text(set, "/", k), [=] { return rows_of(path); });
  }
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

/// The job that leans on a group of kernels.
Job sweep_job(const std::string& group, const Shape& shape, const Execution& execution, const std::string& label) {
  if (group == "marks") return kmeans_job({shape.name(), rows_of(shape), shape.centers}, execution, label);
  if (group == "neighbor_bytes") return top_job(shape, execution);
  throw Error("the sweep has no job for the group " + group);
}

/// Every alternative that the device's target may call, after its group's default.
void add_sweep(const Shape& shape) {
  const detail::Target target = detail::named_target(default_target());
  std::set<std::pair<std::string, std::string>> schedules;
  for (const check::TableRow& row : check::table_rows()) {
    if (!row.serves(target) || row.row().alternative.empty()) continue;
    schedules.emplace(row.row().group, "");
    schedules.emplace(row.row().group, row.row().alternative);
  }
  for (const auto& [group, alternative] : schedules) {
    detail::ProfileState state{.target = target.index, .tuning = detail::default_tuning(target.index)};
    if (!alternative.empty()) state.tuning.schedules[group] = alternative;
    const Execution execution{.profile = detail::ProfileState::make(state)};
    const std::string name =
        detail::text("sweep/", group, "/", alternative.empty() ? "default" : alternative, "/", shape.name());
    add_benchmark(name, [=, leaning = group] { return sweep_job(leaning, shape, execution, name); });
  }
}

}  // namespace

void add_card_benchmarks() {
  if (!default_is_gpu()) return;
  if (const std::string_view path = detail::environment("NEARKIT_BENCH_ROWS"); !path.empty()) {
    add_file(path, detail::environment("NEARKIT_BENCH_K"));
  }
  // The second is small enough for the PTX interpreter.
  for (const Shape& shape : {Shape{1'000'000, 128, 1000}, {1000, 32, 10}}) {
    add_kmeans(shape.name(), shape.centers, shape.name(), [=] { return MatrixView(rows_of(shape)); });
    for (const auto& [name, prepare] : {std::pair{"top10", &top_job}, {"kl", &kl_job}}) {
      add_benchmark(detail::text("card/", name, "/device/", shape.name()),
                    [=, job = prepare] { return job(shape, {}); });
      add_benchmark(detail::text("card/", name, "/cpu/", shape.name()),
                    [=, job = prepare] { return job(shape, kOnCpu); });
    }
    add_sweep(shape);
  }
}

}  // namespace nearkit::bench
