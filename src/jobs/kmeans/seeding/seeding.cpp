#include "jobs/kmeans/seeding/seeding.h"

#include <limits>
#include <numbers>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "data/distances.h"
#include "data/hash.h"
#include "jobs/blocks/assign.h"
#include "jobs/kmeans/checkpoint.h"
#include "sums/score.h"

namespace nearkit::detail {
namespace {

/// After this many draws in a row that repeat a seed, the rows that would are taken out of the sampler.
constexpr int kMostRepeats = 32;

/// So many rows of a pool are worth a thread.
int task_rows(int64_t cols) { return static_cast<int>(ceil_div(8192, cols)); }

Matrix<double> blank_rows(int64_t rows, int64_t cols) { return {rows, cols, std::vector<double>(rows * cols)}; }

Drawn draw_rows(Shard& shard, D2Sampler& sampler, Random& random, int64_t count,
                const D2Sampler::Refresh& refresh = {}) {
  Drawn drawn = Drawn::blank(count, shard.dataset().cols());
  std::array<uint64_t, kMaxPool> bits;
  std::generate_n(bits.begin(), count, [&] { return random.next(); });
  const std::span<const D2Sampler::Draw> draws = sampler.draw(std::span(bits).first(count), refresh);
  std::array<int, kMaxPool> own;
  int owned = 0;
  for (int i = 0; i < count; ++i) {
    if (draws[i].row >= 0) own[owned++] = i;
    drawn.distances[i] = draws[i].distance;
    drawn.weights[i] = draws[i].weight;
  }
  if (shard.in_memory()) {
    const Rows& points = shard.dataset().points;
    shard.context().for_blocks(owned, task_rows(points.cols()), [&](const Block& some, int) {
      RowScratch scratch;
      for (const int i : std::span(own).subspan(some.begin, some.size))
        points.fetch(draws[i].row, &drawn.points(i, 0), scratch);
    });
  } else {
    // Going back can cost a source much more than going on: Parquet decodes a row group from its start.
    std::ranges::sort(own.begin(), own.begin() + owned, {}, [&](int i) { return draws[i].row; });
    for (const int i : std::span(own).first(owned)) shard.fetch(draws[i].row, &drawn.points(i, 0));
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
  Pool(Shard& shard, SeedRounds& rounds, Random& random)
      : shard_(shard), sampler_(rounds.sampler()), rounds_(rounds), random_(random) {}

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

  /// The places in the pool of the candidates for seed number `seed`.
  Indices take(int64_t seed, int candidates) {
    const auto refresh = [&](std::span<const int64_t> blocks) { rounds_.refresh(blocks); };
    slots_.clear();
    for (; std::ssize(slots_) < candidates; ++next_) {
      if (next_ == rows_.points.rows) fill(draw_rows(shard_, sampler_, random_, pool_size(seed, candidates), refresh));
      const int64_t now = sampling_weight(rows_.distances[next_], rows_.weights[next_], sampler_.scale());
      if (scale_draw(random_.next(), rows_.sampling_weights[next_]) < now)
        slots_.push_back(static_cast<int32_t>(next_));
    }
    return slots_;
  }

  [[nodiscard]] const double* point(int slot) const { return &rows_.points(slot, 0); }

  void meet_seed(const double* seed) {
    const Rows points(rows_.points);
    const Distances distances(shard_.context().target(), points, Metric::l2);
    shard_.context().for_blocks(points.count() - next_, task_rows(points.cols()), [&](const Block& some, int) {
      std::array<double, kMaxPool> exact;
      RowScratch unused;
      distances.to_point(next_ + some.begin, all_rows(some.size), seed, exact.data(), unused);
      double* closest = &rows_.distances[next_ + some.begin];
      for (int i = 0; i < some.size; ++i) closest[i] = std::min(closest[i], exact[i]);
    });
  }

 private:
  Shard& shard_;
  D2Sampler& sampler_;
  SeedRounds& rounds_;
  Random& random_;
  Drawn rows_;
  int64_t next_ = 0;
  std::vector<int32_t> slots_;
};

/// The candidate that lowers the total most over all ranks.
int choose_winner(Ranks& ranks, SeedRounds& rounds, Indices slots) {
  std::array<int64_t, kMaxCandidates> room;
  const std::span most_saved = std::span(room).first(slots.size());
  const bool exact = rounds.bound(slots, most_saved);
  return best_over_ranks(ranks, most_saved, !exact, [&](int c) { return exact ? most_saved[c] : rounds.saving(c); });
}

}  // namespace

void measure_to_seeds(Shard& shard, const Matrix<double>& seeds, double* distances) {
  Context& context = shard.context();
  PerWorker<RowScratch> scratch(context);
  shard.for_each([&](const Dataset& chunk, int64_t begin) {
    const Dataset points = points_of(chunk);
    if (seeds.rows == 1) {
      const Distances exact(context.target(), points.raw, Metric::l2);
      return context.for_blocks(chunk.rows(), points.raw.tile_rows(), [&](const Block& block, int worker) {
        exact.to_point(block.begin, all_rows(block.size), &seeds(0, 0), distances + begin + block.begin,
                       scratch[worker]);
      });
    }
    sum_of_distances(context, points, seeds, nearest_centers(context, points, seeds, {}).data(), distances + begin);
  });
}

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

int best_over_ranks(Ranks& ranks, std::span<const int64_t> own_most, bool bounded,
                    const std::function<int64_t(int)>& saved) {
  const size_t count = own_most.size();
  std::array<int64_t, kMaxCandidates + 1> most_saved;
  std::ranges::copy(own_most, most_saved.begin());
  most_saved[count] = bounded ? 1 : 0;  // To count the ranks that gave bounds.
  ranks.sum(std::span(most_saved).first(count + 1));
  std::array<int, kMaxCandidates> room;
  const std::span order = std::span(room).first(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int c) { return std::pair(-most_saved[c], c); });
  int winner = order[0];
  if (most_saved[count] == 0) return winner;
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

Matrix<double> kmeans_plusplus(Shard& shard, SeedRounds& rounds, const SeedingOptions& options, SeedingState from) {
  auto [k, candidates, random, checkpoints] = options;
  D2Sampler& sampler = rounds.sampler();
  Matrix<double> seeds = std::move(from.seeds);
  const bool fresh = seeds.rows == 0;
  if (fresh) {
    sampler.recount();
    seeds = draw_rows(shard, sampler, random, 1).points;
  } else {
    random.set_state(from.random);
  }
  if (seeds.rows == k) return seeds;
  sampler.fill(std::numeric_limits<double>::max());
  rounds.begin(seeds);
  fresh ? sampler.recount() : sampler.recount_at(from.scale);
  Pool pool(shard, rounds, random);
  pool.fill(std::move(from.pool));

  seeds.values.reserve(k * seeds.cols);
  while (seeds.rows < k) {
    shard.context().report({"seeding", seeds.rows, k});
    if (sampler.needs_rescaling()) {
      std::vector<int64_t> blocks(sampler.blocks());
      std::iota(blocks.begin(), blocks.end(), 0);
      rounds.refresh(blocks);
      sampler.recount();
      pool.discard();
    }
    if (sampler.total() == 0) break;
    const Indices slots = pool.take(seeds.rows, candidates);
    const int winner = choose_winner(shard.ranks(), rounds, slots);
    const double* seed = pool.point(slots[winner]);
    seeds.values.insert(seeds.values.end(), seed, seed + seeds.cols);
    ++seeds.rows;
    if (seeds.rows < k) {
      rounds.accept(winner, slots[winner]);
      sampler.add_up();
    }
    pool.meet_seed(seed);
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
