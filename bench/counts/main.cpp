// Counts what whole jobs would make a card pay for, on the PTX interpreter, and models them from such counts. None
// of this is a time. It is the same in every run, so the status is 1 if a figure is over its limit.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <random>

#include "model.h"
#include "nearkit/io.h"
#include "nearkit/nearkit.h"
#include "ptx/interpreter.h"

namespace nearkit::bench {
namespace {

using ptx::Counts;
using ptx::Executed;

constexpr int64_t kRows = 2048, kCols = 128, kCenters = 96;
constexpr int kIterations = 8;
constexpr std::string_view kPrefix = "_kernel_";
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
  if (source->type() != ElementType::float32) throw Error(path + " has to hold float32 rows");
  Matrix<float> rows{source->rows(), source->cols(), std::vector<float>(source->rows() * source->cols())};
  source->read(0, rows.rows, rows.values.data());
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
      print("  " + kernel.substr(kPrefix.size(), 40), sum.first, sum.second);
      std::printf("\n");
    }
  }

  void add(const std::string& name, const Stage& stage) const {
    std::printf("%-60s %9.3f\n", name.c_str(), stage.milliseconds());
    for (const auto& [kernel, cost] : stage.costs) {
      if (!by_kernel_) break;
      std::printf("  %-58.58s %9.3f", kernel.c_str() + (cost.launches > 0 ? kPrefix.size() : 0), cost.milliseconds);
      if (cost.launches > 0) {
        std::printf(" %9.1f %8.0f %7.0f%%  %s", cost.launches, cost.blocks, 100 * cost.sector_share,
                    cost.bound.c_str());
      }
      std::printf("\n");
    }
    std::fflush(stdout);
  }

  void begin_model() const {
    std::printf("\n%-60s %9s%s\n", "modelled for 1,000,000 rows on an H100, not timed", "ms",
                by_kernel_ ? "  launches   blocks  sectors  bound by" : "");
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

void count_kmeans(Report& report, const Matrix<float>& rows) {
  std::vector<Counts> passes;  // Seeding, the first labels, and then each iteration but the last.
  KMeansOptions options{.max_iter = kIterations, .min_improvement = 0, .execution = kOnCuda};
  options.execution.progress = [&](const Progress& progress) {
    if (progress.stage == "iterating" && progress.done == std::ssize(passes)) passes.push_back(ptx::take_counts());
    return true;
  };
  ptx::take_counts();
  const KMeansResult fit = kmeans(rows, kCenters, options);
  const KMeansResult expected = kmeans(rows, kCenters, {.max_iter = kIterations, .min_improvement = 0});
  if (fit.labels != expected.labels || fit.scores != expected.scores) throw Error("the fit differs from the CPU's");
  if (passes.size() < 3) throw Error("the fit converged at once");

  const Counts& seeding = passes[0];
  report.add("k-means: checking and seeding", seeding);
  report.at_most("seeding, bytes moved beyond the input", seeding.uploaded + seeding.downloaded - 4 * kRows * kCols,
                 50'000);
  report.at_most("seeding, waits", seeding.waits, kCenters);
  report.add("k-means: the first labels", passes[1]);

  const std::span iterations = std::span(passes).subspan(2);
  const auto most = [&](const auto& count) { return count(std::ranges::max(iterations, {}, count)); };
  const auto instructions = [](const Counts& counts) { return total_of(counts).instructions; };
  report.add("k-means: the costliest iteration", *std::ranges::max_element(iterations, {}, instructions));
  report.at_most("an iteration, launches", most([](const Counts& counts) { return std::ssize(counts.launches); }), 20);
  report.at_most("an iteration, downloads", most([](const Counts& counts) { return counts.downloads; }), 1);
  report.at_most("an iteration, bytes moved",
                 most([](const Counts& counts) { return counts.uploaded + counts.downloaded; }), 256);
  report.at_most("an iteration, allocations", most([](const Counts& counts) { return counts.allocations; }), 0);
}

void count_batch(Report& report, const Matrix<float>& rows) {
  constexpr int64_t kProblems = 8, kEach = kRows / kProblems;
  std::vector<KMeansProblem> problems;
  for (int64_t first = 0; first < kRows; first += kEach)
    problems.push_back({MatrixView(&rows(first, 0), kEach, kCols)});
  std::vector<Counts> passes;
  KMeansOptions options{.max_iter = 4, .min_improvement = 0, .execution = kOnCuda};
  options.execution.progress = [&](const Progress& progress) {
    if (progress.stage == "iterating" && progress.done == std::ssize(passes)) passes.push_back(ptx::take_counts());
    return true;
  };
  kmeans_batch(problems, 8, options);
  report.add("a batch of 8: its third iteration", passes.at(3));
  report.at_most("an iteration of a batch, launches", std::ssize(passes[3].launches), 20);
}

/// Returns the tilings that run by default, for an H100.
std::vector<Sass> check_tensor_kernels(Report& report) {
  std::vector<Sass> defaults;
  for (const std::string architecture : {"sm_80", "sm_90"}) {
    int percent = 0;
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(NEARKIT_TENSOR_KERNELS)) {
      if (file.extension() != ".device_code") continue;
      const Sass sass = assemble(file, architecture);
      percent = std::max(percent, 100 - 100 * sass.products / sass.slab);
      if (architecture == "sm_90" && file.stem().string().ends_with("int8")) defaults.push_back(sass);
    }
    report.at_most("the worst tiling on " + architecture + ", percent of the inner loop that is not IMMA", percent, 50);
  }
  if (defaults.empty()) throw Error("there are no kernels in " NEARKIT_TENSOR_KERNELS);
  return defaults;
}

/// Returns an iteration's modelled microseconds.
int64_t model_kmeans(const Report& report, const Matrix<float>& rows, int64_t k, int iterations, int64_t sample,
                     std::span<const Sass> hot) {
  const ModelledFit fit = model_fit(rows, k, iterations, sample, 1'000'000, hot);
  const std::string name = "k = " + std::to_string(k) + ": ";
  if (!fit.seeding.costs.empty()) report.add(name + "seeding", fit.seeding);
  report.add(name + "the first labels", fit.first_labels);
  report.add(name + "an iteration, the mean of " + std::to_string(iterations), fit.iteration);
  return std::llround(1000 * fit.iteration.milliseconds());
}

void count_search(Report& report, const Matrix<float>& rows) {
  const SearchIndex index(rows, {.execution = kOnCuda});
  const MatrixView queries(rows.values.data(), 32, kCols);
  const auto search = [&] { return index.search(queries, {.k = 10, .execution = kOnCuda}); };
  if (search().indices.values != nearest(rows, queries, {.k = 10}).indices.values) throw Error("wrong neighbours");
  const Counts again = counts_of(search);
  report.add("SearchIndex: 32 queries, a later call", again);
  const int64_t needed = queries.rows() * (4 * kCols + 16 * 10);
  report.at_most("a search, bytes moved (1.1 times its queries and results)", again.uploaded + again.downloaded,
                 needed + needed / 10);
  report.at_most("a search, downloads", again.downloads, 8);
}

void model_searches(const Report& report, const Matrix<float>& data, int64_t sample, int64_t queries, int64_t rows,
                    std::span<const Sass> hot) {
  const std::array<int64_t, 2> counts{rows / 100, rows};
  const auto [packing, stages] = model_search(data, sample, queries, rows, counts, hot);
  report.add("an index of " + std::to_string(rows) + " rows", packing);
  for (size_t i = 0; i < counts.size(); ++i) {
    report.add("the 10 nearest of " + std::to_string(rows) + " rows for " + std::to_string(counts[i]), stages[i]);
  }
}

/// A further iteration makes more launches, and should need no more allocations.
void count_quantize(Report& report) {
  std::vector<uint8_t> pixels(64 * 64 * 3);
  std::ranges::generate(pixels, [random = std::mt19937(1)]() mutable { return static_cast<uint8_t>(random()); });
  const auto counts = [&](int iterations) {
    return counts_of([&] { quantize({pixels.data(), 64, 64}, 16, {.max_iter = iterations, .execution = kOnCuda}); });
  };
  const Counts less = counts(0), more = counts(1);
  if (more.launches.size() <= less.launches.size()) throw Error("quantize made no more launches for more work");
  report.add("quantize", more);
  report.at_most("quantize, further allocations for more work", more.allocations - less.allocations, 0);
}

}  // namespace
}  // namespace nearkit::bench

int main(int argc, char** argv) {
  using namespace nearkit::bench;
  std::vector<std::string> arguments(argv + 1, argv + argc);
  const bool by_kernel = std::erase(arguments, "--kernels") > 0;
  if (arguments.size() > 1 || (!arguments.empty() && arguments[0].starts_with('-'))) {
    std::fprintf(stderr, "usage: nearkit-counts [--kernels] [FILE of float32 rows for the model]\n");
    return 2;
  }
  try {
    const nearkit::Matrix<float> rows = generated_rows(),
                                 real = arguments.empty() ? nearkit::Matrix<float>() : rows_of(arguments[0]);
    Report report(by_kernel);
    count_kmeans(report, rows);
    count_batch(report, rows);
    count_search(report, rows);
    count_quantize(report);
    const std::vector<Sass> hot = check_tensor_kernels(report);
    report.begin_model();
    report.add("KL of 2,048 x 32,000 logits", model_kl(2048, 32'000, false));
    report.add("the same, with its gradient", model_kl(2048, 32'000, true));
    if (real.rows == 0) {
      model_searches(report, rows, kRows / 4, 64, kRows / 2, hot);
      model_kmeans(report, rows, 64, 2, kRows / 4, hot);
      return report.finish();
    }
    // The sample ends in a range of the longest kind. From about 1,100 queries on, the ranges do not depend on them.
    model_searches(report, real, std::min((16 << 20) / real.cols, real.rows / 3), 1152, 1'000'000, hot);
    report.add("an iteration of 32 problems of 65,536 rows, k = 1,000", model_batch(real, 32, 65'536, 1000, hot));
    for (const auto& [k, limit] : {std::pair(1024, 1200), std::pair(8192, 4500)}) {
      const int64_t modelled = model_kmeans(report, real, k, 20, 4096, hot);
      // The goals are for SIFT.
      if (real.cols == kCols)
        report.at_most("an iteration with k = " + std::to_string(k) + ", modelled microseconds", modelled, limit);
    }
    return report.finish();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "nearkit-counts: %s\n", error.what());
    return 1;
  }
}
