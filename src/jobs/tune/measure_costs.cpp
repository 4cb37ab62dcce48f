// Times each screen on one block of rows, at two widths and two numbers of centers, and solves for its costs.
#include <cmath>
#include <random>

#include "data/distances.h"
#include "jobs/tune/tune.h"
#include "runtime/host/stopwatch.h"
#include "search/host/cascade.h"

namespace nearkit::detail {
namespace {

constexpr int kRows = 384, kNarrowSample = 4, kFewCols = 32, kManyCols = 160, kFewCenters = 32, kManyCenters = 160;

double time_run(const auto& run) { return best_seconds(run, 0.02); }

/// Each step waits for the one before, and takes a cycle on any processor.
double cycle_seconds() {
  constexpr int kTurns = 50'000, kSteps = 8;
  return time_run([] {
           uint64_t sum = 0, term = 1;
           for (int turn = 0; turn < kTurns; ++turn) {
#pragma GCC unroll 8
             for (int step = 0; step < kSteps; ++step) {
               sum += term;
               asm volatile("" : "+r"(sum), "+r"(term));
             }
           }
         }) /
         (kTurns * kSteps);
}

template <class T>
Matrix<T> noise(int64_t rows, int64_t cols) {
  std::minstd_rand random(rows);
  Matrix<T> values{rows, cols, std::vector<T>(rows * cols)};
  for (T& value : values.values) value = static_cast<T>(random() % 1024) / 8;
  return values;
}

/// In seconds for one row.
double time_scan(Context& context, ScreenKind kind, int cols, int k) {
  const Matrix<float> rows = noise<float>(kRows, cols);
  const Matrix<double> centers = noise<double>(k, cols);
  const Dataset dataset = valid_dataset(context, rows);
  const Groups groups(k);
  Cascade cascade(context, dataset, {.screen = kind}, k, true);
  NearestStorage out;
  double seconds = 0;
  cascade.pass(centers, groups, [&](Screen& screen, const Block& block, int worker) {
    if (block.index > 0) return WorkCounts{};
    screen.load(block, all_rows(block.size), worker);
    seconds =
        time_run([&] { screen.nearest(all_rows(block.size), groups.range(0), out.reserve(block.size), worker); }) /
        block.size;
    return WorkCounts{};
  });
  return seconds;
}

double time_exact_distance(Context& context, int cols) {
  const Matrix<float> rows = noise<float>(kRows, cols);
  const Matrix<double> center = noise<double>(1, cols);
  const Rows checked(rows);
  const Distances distances(context.target(), checked, Metric::l2);
  std::vector<double> out(kRows);
  RowScratch scratch;
  return time_run([&] { distances(0, all_rows(kRows), as_array(center), zeros(kRows).data(), out.data(), scratch); }) /
         kRows;
}

/// In seconds: for each column of a pair, for the pair itself, and for each column of a row whatever the centers.
struct Rates {
  double column, pair, row_column;
};

Rates measure_screen(Context& context, ScreenKind kind) {
  const auto at = [&](int cols) {
    const double few = time_scan(context, kind, cols, kFewCenters), many = time_scan(context, kind, cols, kManyCenters);
    const double pair = (many - few) / (kManyCenters - kFewCenters);
    return std::pair(pair, few - pair * kFewCenters);
  };
  const int few_cols = kind == ScreenKind::bytes || kind == ScreenKind::floats ? kFewCols : kNarrowSample;
  const double narrow_pair = at(few_cols).first;
  const auto [wide_pair, wide_row] = at(kManyCols);
  const double column = (wide_pair - narrow_pair) / (kManyCols - few_cols);
  return {column, narrow_pair - column * few_cols, wide_row / kManyCols};
}

}  // namespace

Tuning measure_costs(Target target) {
  const Execution execution{.threads = 1, .target = std::string(target.name())};
  Context context(execution, "tuning");
  const double cycle = cycle_seconds();
  const auto cost = [&](double seconds) {
    return std::clamp<int64_t>(std::llround(1000 * seconds / cycle), 1, 100'000);
  };
  using enum ScreenKind;
  const Rates in_bytes = measure_screen(context, bytes), in_floats = measure_screen(context, floats),
              in_int16 = measure_screen(context, int16), in_products = measure_screen(context, products);

  Tuning tuning = target.tuning();
  tuning.cost_byte_column = cost(in_bytes.column);
  tuning.cost_float_column = cost(in_floats.column);
  tuning.cost_wide_pair = cost((in_bytes.pair + in_floats.pair) / 2);
  tuning.cost_int16_column = cost(in_int16.column);
  tuning.cost_int16_pair = cost(in_int16.pair);
  tuning.cost_int16_transpose = cost(in_int16.row_column);
  tuning.cost_product_column = cost(in_products.column);
  tuning.cost_difference_column = cost(measure_screen(context, differences).column);
  tuning.cost_narrow_pair = cost(in_products.pair);
  tuning.cost_float_transpose = cost(in_products.row_column);
  tuning.cost_exact_column =
      cost((time_exact_distance(context, kManyCols) - time_exact_distance(context, kFewCols)) / (kManyCols - kFewCols));
  return tuning;
}

}  // namespace nearkit::detail
