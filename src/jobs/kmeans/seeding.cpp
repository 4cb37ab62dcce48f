#include "jobs/kmeans/seeding.h"

#include <limits>
#include <numbers>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "data/distances.h"
#include "data/hash.h"
#include "jobs/kmeans/checkpoint.h"
#include "jobs/kmeans/engine.h"
#include "search/labeler.h"

namespace nearkit::detail {
namespace {

/// After this many draws in a row that repeat a seed, the rows that would are taken out of the sampler.
constexpr int kMostRepeats = 32;

Matrix<double> blank_rows(int64_t rows, int64_t cols) { return {rows, cols, std::vector<double>(rows * cols)}; }

Drawn draw_rows(Shard& shard, D2Sampler& sampler, Random& random, int64_t count,
                const std::function<void(const Block&)>& refresh = {}) {
  Drawn drawn = Drawn::blank(count, shard.dataset().cols());
  for (int64_t i = 0; i < count; ++i) {
    const int64_t row = sampler.draw(random.next(), refresh);
    if (row < 0) continue;
    shard.fetch(row, &drawn.points(i, 0));
    drawn.distances[i] = sampler.distances()[row];
    drawn.weights[i] = sampler.weight_of(row);
  }
  drawn.share(shard.ranks(), sampler.scale());
  return drawn;
}

/// Draws the rows for several rounds at once, so that one pass over the data can screen them all. A row drawn ahead
/// is used with the probability (its sampling weight now) / (that weight then), which makes it a fair draw from the
/// present sampler. The pool keeps its rows' distances up to date by itself, so that this needs neither a read nor a
/// rank.
class Pool {
 public:
  Pool(Shard& shard, D2Sampler& sampler, SeedRounds& rounds, Random& random)
      : shard_(shard), sampler_(sampler), rounds_(rounds), random_(random) {}

  void fill(Drawn rows) {
    rows_ = std::move(rows);
    if (rows_.points.rows > 0) rounds_.preview(rows_.points);
    next_ = 0;
    slots_.clear();
  }

  void discard() { next_ = rows_.points.rows; }

  [[nodiscard]] Drawn rest() const {
    const auto from = [](const auto& all, int64_t first) { return std::vector(all.begin() + first, all.end()); };
    const Matrix<double>& points = rows_.points;
    return {{points.rows - next_, points.cols, from(points.values, next_ * points.cols)},
            from(rows_.distances, next_),
            from(rows_.weights, next_),
            from(rows_.sampling_weights, next_)};
  }

  /// Fills in the candidates for seed number `seed`, and returns their places in the pool.
  Indices take(int64_t seed, Matrix<double>& candidates) {
    const auto refresh = [&](const Block& block) { rounds_.refresh(block, 0); };
    slots_.clear();
    for (; std::ssize(slots_) < candidates.rows; ++next_) {
      if (next_ == rows_.points.rows) {
        fill(draw_rows(shard_, sampler_, random_, pool_size(seed, candidates.rows), refresh));
      }
      const int64_t now = sampler_.sampling_weight(rows_.distances[next_], rows_.weights[next_]);
      if (scale_draw(random_.next(), rows_.sampling_weights[next_]) < now)
        slots_.push_back(static_cast<int32_t>(next_));
    }
    for (int64_t c = 0; c < candidates.rows; ++c) {
      std::copy_n(&rows_.points(slots_[c], 0), candidates.cols, &candidates(c, 0));
    }
    return slots_;
  }

  void meet_seed(const double* seed) {
    const Rows points(rows_.points);
    const Indices left = all_rows(points.count()).subspan(next_);
    std::array<double, kMaxPool> exact;
    Distances(shard_.context().target(), points, Metric::l2)(0, left, Array::matrix(seed, 1, points.cols()),
                                                             zeros(0).data(), exact.data(), scratch_);
    for (size_t i = 0; i < left.size(); ++i) rows_.distances[left[i]] = std::min(rows_.distances[left[i]], exact[i]);
  }

 private:
  Shard& shard_;
  D2Sampler& sampler_;
  SeedRounds& rounds_;
  Random& random_;
  Drawn rows_;
  int64_t next_ = 0;
  std::vector<int32_t> slots_;
  RowScratch scratch_;
};

/// Returns the candidate that lowers the total most over all ranks, and leaves at least its totals.
int choose_winner(Ranks& ranks, const D2Sampler& sampler, SeedRounds& rounds, const Matrix<double>& candidates,
                  Indices slots, Matrix<int64_t>& totals) {
  const auto own_saving = [&](int c) {
    return sampler.own_total() - std::reduce(row_of(totals, c).begin(), row_of(totals, c).end());
  };
  const int count = static_cast<int>(slots.size());
  std::vector<int64_t> most_saved(count);
  const bool bounded = rounds.bound(slots, most_saved);
  if (!bounded) rounds.trial(candidates, slots, totals);
  for (int c = 0; !bounded && c < count; ++c) most_saved[c] = own_saving(c);
  return best_over_ranks(ranks, std::move(most_saved), bounded, [&](int c) {
    if (bounded) rounds.try_one(&candidates(c, 0), slots[c], row_of(totals, c));
    return own_saving(c);
  });
}

/// Gives each row its distance to the nearest of these seeds.
void measure_to_seeds(Shard& shard, const Matrix<double>& seeds, double* distances) {
  shard.for_each([&](const Dataset& chunk, int64_t begin) {
    const Dataset points = points_of(chunk);
    Cascade cascade(shard.context(), points, {}, seeds.rows, false);
    Labeler labeler(shard.context(), points, cascade, {}, seeds, false);
    labeler.relabel(seeds, {});
    sum_of_distances(shard.context(), points, seeds, labeler.labels(), distances + begin);
  });
}

}  // namespace

Drawn Drawn::blank(int64_t count, int64_t cols) {
  return {blank_rows(count, cols), std::vector<double>(count), std::vector<double>(count), std::vector<int64_t>(count)};
}

void Drawn::share(Ranks& ranks, double scale) {
  if (ranks.size() > 1) {
    std::vector<double> all;
    for (const auto* part : {&points.values, &distances, &weights}) all.insert(all.end(), part->begin(), part->end());
    ranks.overlay(std::span(all));
    auto next = all.begin();
    for (auto* part : {&points.values, &distances, &weights})
      next = std::ranges::copy_n(next, std::ssize(*part), part->begin()).in;
  }
  sampling_weights.resize(points.rows);
  for (int64_t i = 0; i < points.rows; ++i) sampling_weights[i] = sampling_weight(distances[i], weights[i], scale);
}

/// The more seeds there are, the less each new one changes the sampler.
int64_t pool_size(int64_t seeds, int64_t candidates) {
  const auto ahead = static_cast<int64_t>(2 * std::bit_floor(static_cast<uint64_t>(seeds)));
  return seeds < 8 ? candidates : std::clamp<int64_t>(ahead, candidates, kMaxPool);
}

int best_over_ranks(Ranks& ranks, std::vector<int64_t> most_saved, bool bounded,
                    const std::function<int64_t(int)>& saved) {
  std::vector<int> order(most_saved.size());
  most_saved.push_back(bounded ? 1 : 0);  // To count the ranks that gave bounds.
  ranks.sum(most_saved);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int c) { return std::pair(-most_saved[c], c); });
  int winner = order[0];
  if (most_saved.back() == 0) return winner;
  int64_t best = INT64_MIN;
  for (const int c : order) {
    if (most_saved[c] < best) break;
    int64_t saving = saved(c);
    ranks.sum({&saving, 1});
    if (saving > best || (saving == best && c < winner)) std::tie(best, winner) = std::pair(saving, c);
  }
  return winner;
}

void repeat_first(Matrix<double>& seeds, int64_t k) {
  seeds.values.resize(k * seeds.cols);
  for (; seeds.rows < k; ++seeds.rows) std::copy_n(&seeds(0, 0), seeds.cols, &seeds(seeds.rows, 0));
}

int default_candidates(int64_t k) {
  // By multiplication, so that no library's logarithm has a say.
  int candidates = 2;
  // NOLINTNEXTLINE(bugprone-float-loop-counter): unlike log, this is the same with every C library.
  for (double power = std::numbers::e; power <= static_cast<double>(k); power *= std::numbers::e) ++candidates;
  return candidates;
}

Matrix<double> kmeans_plusplus(Shard& shard, PassEngine& engine, const SeedingOptions& options, SeedingState from) {
  auto [k, candidates, random, checkpoints] = options;
  Context& context = shard.context();
  const int64_t cols = shard.dataset().cols();
  D2Sampler sampler(context, shard.ranks(), shard.dataset(), engine.sampler_block_rows());
  Matrix<double> seeds = std::move(from.seeds), drawn = blank_rows(candidates, cols);
  if (seeds.rows == 0) {
    sampler.fill(1);
    sampler.recount();
    seeds = draw_rows(shard, sampler, random, 1).points;
    sampler.fill(std::numeric_limits<double>::max());
  } else {
    measure_to_seeds(shard, seeds, sampler.distances());
    sampler.recount_at(from.scale);
    random.set_state(from.random);
  }
  const std::unique_ptr<SeedRounds> rounds = engine.rounds(sampler);
  rounds->accept(seeds, static_cast<int>(seeds.rows - 1));
  Pool pool(shard, sampler, *rounds, random);
  pool.fill(std::move(from.pool));

  Matrix<int64_t> totals{candidates, sampler.blocks(), std::vector<int64_t>(candidates * sampler.blocks())};
  seeds.values.reserve(k * cols);
  while (seeds.rows < k) {
    context.report({"seeding", seeds.rows, k});
    if (seeds.rows == 1 || sampler.needs_rescaling()) {
      rounds->refresh_all(context, sampler);
      sampler.recount();
      pool.discard();
    }
    if (sampler.total() == 0) break;
    const int winner = choose_winner(shard.ranks(), sampler, *rounds, drawn, pool.take(seeds.rows, drawn), totals);
    seeds.values.insert(seeds.values.end(), &drawn(winner, 0), &drawn(winner, 0) + cols);
    ++seeds.rows;
    rounds->accept(drawn, winner);
    pool.meet_seed(&drawn(winner, 0));
    sampler.set_totals(row_of(totals, winner));
    if (checkpoints != nullptr && checkpoints->due()) {
      checkpoints->save({seeds, random.state(), sampler.scale(), pool.rest()});
    }
  }
  repeat_first(seeds, k);
  return seeds;
}

Matrix<double> random_rows(Shard& shard, int64_t k, Random random) {
  Context& context = shard.context();
  const int64_t cols = shard.dataset().cols();
  Matrix<double> seeds = blank_rows(k, cols);
  std::unordered_multimap<uint64_t, int64_t> by_hash;
  const auto is_seed = [&](std::span<const double> row) {
    const auto [first, last] = by_hash.equal_range(hash_row(row));
    return std::any_of(first, last,
                       [&](auto entry) { return std::equal(row.begin(), row.end(), &seeds(entry.second, 0)); });
  };

  D2Sampler sampler(context, shard.ranks(), shard.dataset(), static_cast<int>(kScanBlock));
  sampler.fill(1);
  sampler.recount();
  PerWorker<RowScratch> scratch(context);
  const auto remove_seeds = [&] {
    shard.for_each([&](const Dataset& chunk, int64_t begin) {
      double* distances = sampler.distances() + begin;
      context.for_blocks(chunk.rows(), sampler.block_rows(), [&](const Block& block, int worker) {
        std::vector<double> row(cols);
        for (int64_t i = block.begin; i < block.begin + block.size; ++i) {
          if (distances[i] == 0) continue;
          chunk.points.fetch(i, row.data(), scratch[worker]);
          if (is_seed(row)) distances[i] = 0;
        }
      });
    });
    sampler.recount();
  };

  int64_t count = 0;
  for (int repeats = 0; count < k && sampler.total() > 0;) {
    const std::span row(&seeds(count, 0), cols);
    std::ranges::copy(draw_rows(shard, sampler, random, 1).points.values, row.begin());
    if (!is_seed(row)) {
      by_hash.emplace(hash_row(row), count++);
      repeats = 0;
    } else if (++repeats % kMostRepeats == 0) {
      remove_seeds();
    }
  }
  seeds.rows = count;
  repeat_first(seeds, k);
  return seeds;
}

}  // namespace nearkit::detail
