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

/// Draws the rows for several rounds at once, so that one pass over the data can screen them all. A row drawn ahead
/// is used with the probability (its tickets now) / (its tickets then), which makes it a fair draw from the present
/// lottery.
class Pool {
 public:
  Pool(const Dataset& dataset, Lottery& lottery, SeedRounds& rounds, Random& random)
      : dataset_(dataset), lottery_(lottery), rounds_(rounds), random_(random) {}

  void discard() { next_ = entries_.size(); }

  /// Fills in the candidates for seed number `seed`, and returns their places in the pool.
  Picks take(int64_t seed, Matrix<double>& candidates) {
    const auto refresh = [&](const Block& block) { rounds_.refresh(block, 0); };
    slots_.clear();
    while (std::ssize(slots_) < candidates.rows) {
      if (next_ == entries_.size()) refill(size_for(seed, candidates.rows), refresh);
      const Entry& entry = entries_[next_];
      if (scale_draw(random_.next(), entry.tickets) < lottery_.tickets_of(entry.row, refresh)) {
        slots_.push_back(static_cast<int32_t>(next_));
      }
      ++next_;
    }
    for (int64_t c = 0; c < candidates.rows; ++c) std::copy_n(&rows_(slots_[c], 0), rows_.cols, &candidates(c, 0));
    return slots_;
  }

 private:
  struct Entry {
    int64_t row, tickets;
  };

  /// The more seeds there are, the less each new one changes the lottery.
  static int64_t size_for(int64_t seed, int64_t candidates) {
    const auto ahead = static_cast<int64_t>(2 * std::bit_floor(static_cast<uint64_t>(seed)));
    return seed < 8 ? candidates : std::clamp<int64_t>(ahead, candidates, kMaxPool);
  }

  void refill(int64_t size, const std::function<void(const Block&)>& refresh) {
    rows_ = blank_rows(size, dataset_.cols());
    entries_.clear();
    for (int64_t i = 0; i < size; ++i) {
      const int64_t row = lottery_.draw(random_.next(), refresh);
      entries_.push_back({row, lottery_.tickets_of(row)});
      dataset_.points.fetch(row, &rows_(i, 0), scratch_);
    }
    rounds_.preview(rows_);
    next_ = 0;
    slots_.clear();
  }

  const Dataset& dataset_;
  Lottery& lottery_;
  SeedRounds& rounds_;
  Random& random_;
  Matrix<double> rows_;
  std::vector<Entry> entries_;
  size_t next_ = 0;
  std::vector<int32_t> slots_;
  RowScratch scratch_;
};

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
  Pool pool(dataset, lottery, rounds, random);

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
      pool.discard();
    }
    if (lottery.total() == 0) {
      repeat_first(seeds, seed);
      break;
    }
    rounds.trial(drawn, pool.take(seed, drawn), totals);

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
