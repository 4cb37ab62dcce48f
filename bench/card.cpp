// The fits that the bundle times beside its peers, and the sweep of a device's alternative schedules. Inputs start and
// results end in host memory, and each result has to be the CPU's.
//
// NEARKIT_BENCH_ROWS may name a file of rows, and NEARKIT_BENCH_K the numbers of centers for
// it, with spaces between.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "blobs.h"
#include "check/table_row.h"
#include "data/rows.h"
#include "measure.h"
#include "nearkit/io.h"
#include "nearkit/nearkit.h"
#include "runtime/host/environment.h"
#include "runtime/host/stopwatch.h"
#include "runtime/profile.h"
#include "runtime/text.h"

namespace nearkit::bench {
namespace {

using check::Shape;
using check::Tally;
using check::Unit;

constexpr int kIterations = 20;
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

MatrixView rows_of(const std::filesystem::path& path) {
  const std::unique_ptr<RowSource> source = io::open_rows(path);
  const int64_t size = element_size(source->type()), rows = source->rows(), cols = source->cols();
  const std::vector<std::byte>& values = kept(path.string(), [&] {
    std::vector<std::byte> bytes(rows * cols * size);
    source->read(0, rows, bytes.data());
    return bytes;
  });
  return {values.data(), source->type(), rows, cols, cols * size, size};
}

MatrixView first_rows(const MatrixView& rows, int64_t count) {
  return detail::row_range(rows, 0, std::min(count, rows.rows()));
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
    add_benchmark(name, [=] { return kmeans_job({shape.name(), rows_of(shape), shape.centers}, execution, name); });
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
    add_sweep(shape);
  }
}

}  // namespace nearkit::bench
