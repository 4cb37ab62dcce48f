// Counts what whole jobs would make a card pay for, on the PTX interpreter. These are counts, and not times. They are
// the same in every run, so the status is 1 if any is over its limit.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <random>

#include "nearkit/io.h"
#include "nearkit/nearkit.h"
#include "ptx/interpreter.h"

namespace nearkit::bench {
namespace {

using ptx::Counts;
using ptx::Executed;

constexpr int64_t kRows = 2048, kCols = 128, kCenters = 64;
constexpr int kIterations = 8;
const Execution kOnCuda{.target = "cuda"};

/// Bytes over 512, most of them small, around a few overlapping patterns: roughly what SIFT descriptors are like.
Matrix<float> generated_rows() {
  constexpr int64_t kPatterns = 24;
  std::mt19937 random(1);
  const auto skewed = [&] { return std::pow(static_cast<float>(random() % 1024) / 1024, 4.0F); };
  std::vector<float> patterns(kPatterns * kCols);
  std::ranges::generate(patterns, skewed);
  Matrix<float> rows{kRows, kCols};
  for (int64_t row = 0; row < kRows; ++row) {
    const float *first = &patterns[random() % kPatterns * kCols], *second = &patterns[random() % kPatterns * kCols];
    for (int64_t col = 0; col < kCols; ++col) {
      rows.values.push_back(std::floor(40 * (first[col] + second[col]) + 70 * skewed()) / 512);
    }
  }
  return rows;
}

Matrix<float> rows_of(const std::string& path) {
  const std::unique_ptr<RowSource> source = io::open_rows(path);
  if (source->type() != ElementType::float32 || source->cols() != kCols || source->rows() < kRows) {
    throw Error(path + " has to hold 2,048 or more float32 rows of 128 columns");
  }
  Matrix<float> rows{kRows, kCols, std::vector<float>(kRows * kCols)};
  source->read(0, kRows, rows.values.data());
  return rows;
}

Executed total_of(const Counts& counts) {
  Executed total;
  for (const ptx::LaunchCounts& launch : counts.launches) total += launch.whole;
  return total;
}

class Report {
 public:
  explicit Report(bool by_kernel) : by_kernel_(by_kernel) {
    std::printf("%-42s %12s %9s %9s %9s %8s %11s %7s %9s %6s\n", "counts, not times", "instructions", "accesses",
                "sectors", "conflicts", "launches", "allocations", "uploads", "downloads", "KB up");
  }

  void add(const std::string& name, const Counts& counts) const {
    print(name, total_of(counts), std::ssize(counts.launches));
    std::printf(" %11ld %7ld %9ld %6ld\n", counts.allocations, counts.uploads, counts.downloads, counts.uploaded >> 10);
    std::map<std::string, std::pair<Executed, int64_t>> kernels;
    for (const ptx::LaunchCounts& launch : counts.launches) {
      kernels[launch.kernel].first += launch.whole;
      ++kernels[launch.kernel].second;
    }
    for (const auto& [kernel, sum] : kernels) {
      if (!by_kernel_) break;
      print("  " + kernel.substr(std::string_view("_kernel_").size(), 40), sum.first, sum.second);
      std::printf("\n");
    }
  }

  void at_most(const std::string& what, int64_t count, int64_t limit) {
    verdicts_ += (count <= limit ? "holds   " : "MISSED  ") + what + ": " + std::to_string(count) + ", at most " +
                 std::to_string(limit) + "\n";
    missed_ |= count > limit;
  }

  /// Returns the program's status.
  [[nodiscard]] int finish() const {
    std::printf("\n%s", verdicts_.c_str());
    return missed_ ? 1 : 0;
  }

 private:
  static void print(const std::string& name, const Executed& done, int64_t launches) {
    std::printf("%-42s %12ld %9ld %9ld %9ld %8ld", name.c_str(), done.instructions, done.global_accesses, done.sectors,
                done.bank_conflicts, launches);
  }

  bool by_kernel_, missed_ = false;
  std::string verdicts_;
};

template <class Call>
Counts counts_of(const Call& call) {
  ptx::take_counts();
  call();
  return ptx::take_counts();
}

/// Judges the worst of the launches that do a hundredth or more of the multiplications.
void check_screens(Report& report, const std::string& name, const Counts& counts) {
  const int64_t all = total_of(counts).multiplies;
  int64_t percent = all == 0 ? 100 : 0, conflicts = 0;
  for (const auto& [kernel, whole, loop] : counts.launches) {
    if (100 * whole.multiplies <= all) continue;
    percent = std::max(percent, 100 - 100 * loop.multiplies / loop.instructions);
    conflicts += loop.bank_conflicts;
  }
  report.at_most(name + ", percent of the inner loop that does not multiply", percent, 30);
  report.at_most(name + ", bank conflicts in the inner loop", conflicts, 0);
}

void count_kmeans(Report& report, const Matrix<float>& rows) {
  std::vector<Counts> passes;  // Seeding and the first labels, and then each iteration.
  KMeansOptions options{.max_iter = kIterations, .min_improvement = 0, .execution = kOnCuda};
  options.execution.progress = [&](const Progress& progress) {
    if (progress.stage == "iterating" && progress.done > std::ssize(passes)) passes.push_back(ptx::take_counts());
    return true;
  };
  ptx::take_counts();
  const KMeansResult fit = kmeans(rows, kCenters, options);
  const KMeansResult expected = kmeans(rows, kCenters, {.max_iter = kIterations, .min_improvement = 0});
  if (fit.labels != expected.labels || fit.scores != expected.scores) throw Error("the fit differs from the CPU's");
  if (passes.size() < 2) throw Error("the fit converged at once");

  const Counts& start = passes[0];
  report.add("k-means: seeding and the first labels", start);
  report.at_most("seeding, instructions", total_of(start).instructions, 1'194'000'000 / 4);
  report.at_most("seeding, downloads", start.downloads, 248 / 4);
  check_screens(report, "seeding's screens", start);

  const std::span iterations = std::span(passes).subspan(1);
  const auto most = [&](const auto& count) { return count(std::ranges::max(iterations, {}, count)); };
  const auto instructions = [](const Counts& counts) { return total_of(counts).instructions; };
  const Counts& costliest = *std::ranges::max_element(iterations, {}, instructions);
  report.add("k-means: the costliest iteration", costliest);
  check_screens(report, "an iteration's screens", costliest);
  report.at_most("an iteration, instructions", most(instructions), 55'000'000 / 2);
  report.at_most("an iteration, launches", most([](const Counts& counts) { return std::ssize(counts.launches); }), 10);
  report.at_most("an iteration, downloads", most([](const Counts& counts) { return counts.downloads; }), 2);
  report.at_most("an iteration, allocations", most([](const Counts& counts) { return counts.allocations; }), 0);
}

void count_search(Report& report, const Matrix<float>& rows) {
  const SearchIndex index(rows, {.execution = kOnCuda});
  const MatrixView queries(rows.values.data(), 32, kCols);
  const auto search = [&] { return index.search(queries, {.k = 10, .execution = kOnCuda}); };
  if (search().indices.values != nearest(rows, queries, {.k = 10}).indices.values) throw Error("wrong neighbours");
  const Counts again = counts_of(search);
  report.add("SearchIndex: 32 queries, a later call", again);
  check_screens(report, "the index's screen", again);
  report.at_most("SearchIndex, bytes uploaded by a later call (half the base in 8 bits)", again.uploaded,
                 kRows * kCols / 2);
}

/// `call(size)` makes more launches for a size of 3 than for 2, and should need no more allocations.
template <class Call>
void count_growth(Report& report, const std::string& name, const Call& call) {
  const Counts less = counts_of([&] { call(2); }), more = counts_of([&] { call(3); });
  if (more.launches.size() <= less.launches.size()) throw Error(name + " made no more launches for more work");
  report.add(name, more);
  report.at_most(name + ", further allocations for more work", more.allocations - less.allocations, 0);
}

void count_streamed_jobs(Report& report, const Matrix<float>& rows) {
  constexpr int64_t kTileRows = 8192, kClasses = 4;
  const std::vector<float> logp(3 * kTileRows * kClasses, -std::log(float{kClasses}));
  count_growth(report, "KL divergence", [&](int64_t size) {
    const ArrayView view(logp.data(), {size * kTileRows, kClasses});
    kl_divergence(view, view, {.execution = kOnCuda});
  });
  count_growth(report, "pairwise distances", [&](int64_t size) {
    pairwise_distances(MatrixView(rows.values.data(), size * 256, kCols), MatrixView(rows.values.data(), 32, kCols),
                       {.execution = kOnCuda});
  });
  std::vector<uint8_t> pixels(64 * 64 * 3);
  std::ranges::generate(pixels, [random = std::mt19937(1)]() mutable { return static_cast<uint8_t>(random()); });
  count_growth(report, "quantize",
               [&](int size) { quantize({pixels.data(), 64, 64}, 16, {.max_iter = size - 2, .execution = kOnCuda}); });
}

}  // namespace
}  // namespace nearkit::bench

int main(int argc, char** argv) {
  using namespace nearkit::bench;
  std::vector<std::string> arguments(argv + 1, argv + argc);
  const bool by_kernel = std::erase(arguments, "--kernels") > 0;
  if (arguments.size() > 1 || (!arguments.empty() && arguments[0].starts_with('-'))) {
    std::fprintf(stderr, "usage: nearkit-counts [--kernels] [FILE of float32 rows of 128 columns]\n");
    return 2;
  }
  try {
    const nearkit::Matrix<float> rows = arguments.empty() ? generated_rows() : rows_of(arguments[0]);
    Report report(by_kernel);
    count_kmeans(report, rows);
    count_search(report, rows);
    count_streamed_jobs(report, rows);
    return report.finish();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "nearkit-counts: %s\n", error.what());
    return 1;
  }
}
