#include "kmeans/seeding.h"

#include <limits>
#include <numbers>
#include <numeric>
#include <unordered_map>

#include "kmeans/row_hash.h"

namespace nearkit::detail {
namespace {

/// After this many draws in a row that repeat a seed, the rows that would are taken out of the lottery.
constexpr int kMostRepeats = 32;

Matrix<double> blank_rows(int64_t rows, int64_t cols) { return {rows, cols, std::vector<double>(rows * cols)}; }

void repeat_first(Matrix<double>& seeds, int64_t from) {
  for (int64_t i = from; i < seeds.rows; ++i) std::copy_n(&seeds(0, 0), seeds.cols, &seeds(i, 0));
}

}  // namespace

int default_candidates(int64_t k) {
  // By multiplication, so that no library's logarithm has a say.
  int candidates = 2;
  for (double power = std::numbers::e; power <= static_cast<double>(k); power *= std::numbers::e) ++candidates;
  return candidates;
}

Matrix<double> kmeans_plusplus(Context& context, const Dataset& dataset, Lottery& lottery, SeedRounds& rounds,
                               int64_t k, int candidates, Random& random) {
  const int64_t cols = dataset.cols();
  Matrix<double> seeds = blank_rows(k, cols), drawn = blank_rows(candidates, cols);
  Matrix<int64_t> totals{candidates, lottery.blocks(), std::vector<int64_t>(candidates * lottery.blocks())};
  RowScratch scratch;

  lottery.fill(1);
  lottery.recount();
  dataset.points.fetch(lottery.draw(random.next()), &seeds(0, 0), scratch);
  lottery.fill(std::numeric_limits<double>::max());
  rounds.accept(seeds, 0);

  for (int64_t seed = 1; seed < k; ++seed) {
    context.report({"seeding", seed, k});
    if (seed == 1 || lottery.worn()) {
      context.for_blocks(dataset.rows(), lottery.block_rows(),
                         [&](const Block& block, int worker) { rounds.refresh(block, worker); });
      lottery.recount();
    }
    if (lottery.total() == 0) {
      repeat_first(seeds, seed);
      break;
    }
    for (int c = 0; c < candidates; ++c) {
      const int64_t row = lottery.draw(random.next(), [&](const Block& block) { rounds.refresh(block, 0); });
      dataset.points.fetch(row, &drawn(c, 0), scratch);
    }
    rounds.trial(drawn, totals);

    const auto blocks_of = [&](int c) { return std::span<const int64_t>(&totals(c, 0), totals.cols); };
    int winner = 0;
    int64_t fewest = INT64_MAX;
    for (int c = 0; c < candidates; ++c) {
      const int64_t total = std::reduce(blocks_of(c).begin(), blocks_of(c).end());
      if (total < fewest) std::tie(fewest, winner) = std::pair(total, c);
    }
    std::copy_n(&drawn(winner, 0), cols, &seeds(seed, 0));
    rounds.accept(drawn, winner);
    lottery.set_totals(blocks_of(winner));
  }
  return seeds;
}

Matrix<double> random_rows(Context& context, const Dataset& dataset, int64_t k, Random& random) {
  const int64_t cols = dataset.cols();
  Matrix<double> seeds = blank_rows(k, cols);
  std::unordered_multimap<uint64_t, int64_t> by_hash;
  const auto is_seed = [&](std::span<const double> row) {
    const auto [first, last] = by_hash.equal_range(hash_row(row));
    return std::any_of(first, last,
                       [&](auto entry) { return std::equal(row.begin(), row.end(), &seeds(entry.second, 0)); });
  };

  Lottery lottery(context, dataset, static_cast<int>(kScanBlock));
  lottery.fill(1);
  lottery.recount();
  PerWorker<RowScratch> scratch(context);
  const auto remove_seeds = [&] {
    context.for_blocks(dataset.rows(), lottery.block_rows(), [&](const Block& block, int worker) {
      std::vector<double> row(cols);
      for (int64_t i = block.begin; i < block.begin + block.size; ++i) {
        if (lottery.distances()[i] == 0) continue;
        dataset.points.fetch(i, row.data(), scratch[worker]);
        if (is_seed(row)) lottery.distances()[i] = 0;
      }
    });
    lottery.recount();
  };

  int64_t count = 0;
  for (int repeats = 0; count < k && lottery.total() > 0;) {
    const std::span row(&seeds(count, 0), cols);
    dataset.points.fetch(lottery.draw(random.next()), row.data(), scratch[0]);
    if (!is_seed(row)) {
      by_hash.emplace(hash_row(row), count++);
      repeats = 0;
    } else if (++repeats % kMostRepeats == 0) {
      remove_seeds();
    }
  }
  repeat_first(seeds, count);
  return seeds;
}

}  // namespace nearkit::detail
