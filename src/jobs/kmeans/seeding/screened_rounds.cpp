// Seeding from a pool that one pass has screened. That pass marks the rows that each of the pool's points may bring
// closer, and bounds what it could save. Only the candidates that may win get float64 distances, for their marked rows.
#include <numeric>
#include <utility>

#include "data/distances.h"
#include "jobs/kmeans/seeding/seed_rounds.h"
#include "runtime/tuning.h"
#include "search/host/candidates.h"

namespace nearkit::detail {
namespace {

constexpr int kWordRows = kernels::MarkGains::kWordRows;

class ScreenedRounds final : public SeedRounds {
 public:
  ScreenedRounds(Shard& shard, const Dataset& dataset, Cascade& cascade)
      : SeedRounds(shard, cascade.block_rows()),
        dataset_(dataset),
        cascade_(cascade),
        frame_(cascade.frame()),
        words_(ceil_div(std::min<int64_t>(cascade.block_rows(), dataset.rows()), kWordRows)),
        distances_(context_.target(), dataset.points, Metric::l2),
        mark_gains_(context_.target(), ElementType::float32),
        marks_(sampler_.blocks() * kMaxPool * words_),
        limits_(dataset.rows()),
        blocks_(sampler_.blocks()),
        workers_(context_) {
    cascade.restart();
    if (claim_.add(dataset.rows() * kBytes<double>)) tried_.reserve(dataset.rows());
  }

  void begin(const Matrix<double>& seeds) override {
    seeds_ = seeds.rows;
    if (seeds.rows > 1) return measure_to_seeds(shard_, seeds, sampler_.distances());
    // The 16-bit screen keeps what it loads, so one reading of the rows serves both.
    Screen* screen = cascade_.current() == ScreenKind::int16 ? &cascade_.screen() : nullptr;
    context_.for_blocks(dataset_.rows(), sampler_.block_rows(), [&](const Block& block, int worker) {
      if (screen != nullptr) screen->load(block, all_rows(block.size), worker);
      measure(block, all_rows(block.size), &seeds(0, 0), sampler_.distances() + block.begin, workers_[worker]);
    });
  }

  void refresh(std::span<const int64_t> blocks) override {
    context_.parallel(std::ssize(blocks), [&](int64_t i, int worker) {
      take_in_seed(block_at(blocks[i], dataset_.rows(), sampler_.block_rows()), workers_[worker]);
    });
  }

  void preview(const Matrix<double>& pool) override {
    SeedRounds::preview(pool);
    for (int worker = 0; worker < workers_.size(); ++worker)
      std::fill_n(workers_[worker].most_saved.begin(), pool.rows, 0);
    // Larger groups cost less for each candidate, once rows seldom have two candidates in one.
    const Groups groups(pool.rows, dataset_.cols() <= kShortCols || seeds_ < 256 ? kGroupMultiple : 2 * kGroupMultiple);
    cascade_.pass(pool, groups, [&](Screen& screen, const Block& block, int worker) {
      take_in_seed(block, workers_[worker]);
      return marks_every_pair() ? mark_pairs(screen, groups, block, worker) : list_pairs(screen, groups, block, worker);
    });
  }

  /// New seeds only lower what a candidate can save, so its bound holds for as long as the pool lasts.
  bool bound(Indices slots, std::span<int64_t> most_saved) override {
    slots_ = slots;
    saved_.resize(slots.size() * blocks_.size());
    std::ranges::fill(most_saved, 0);
    for (int worker = 0; worker < workers_.size(); ++worker) {
      for (size_t c = 0; c < slots.size(); ++c) most_saved[c] += workers_[worker].most_saved[slots[c]];
    }
    return false;
  }

  int64_t saving(int candidate) override {
    const std::span<int64_t> saved = saved_by(candidate);
    context_.for_blocks(dataset_.rows(), sampler_.block_rows(), [&](const Block& block, int worker) {
      take_in_seed(block, workers_[worker]);
      saved[block.index] = try_on(block, slots_[candidate], workers_[worker]);
    });
    tried_slot_ = slots_[candidate];
    return std::reduce(saved.begin(), saved.end());
  }

  void accept(int candidate, int slot) override {
    sampler_.deduct(saved_by(candidate));
    ++seeds_;
    seed_.assign(&pool()(slot, 0), &pool()(slot, 0) + pool().cols);
    seed_slot_ = slot;
    seed_was_tried_last_ = slot == tried_slot_;
    for (BlockState& block : blocks_) block.behind = true;
  }

 private:
  struct Worker {
    Storage<int32_t> rows;
    Storage<double> exact, weights;
    RowScratch scratch;
    CandidateLister candidates;
    std::array<int64_t, kMaxPool> most_saved;  // By each point of the pool, in this worker's blocks.
  };

  struct BlockState {
    bool behind = false;      // Its distances have yet to meet the newest seed.
    bool has_limits = false;  // From then on they follow its distances.
    int32_t in_vain = 0;      // The marked rows that the last trial brought no closer.
  };

  /// A bit for each row of a block. Those of consecutive slots are `words_` apart.
  [[nodiscard]] uint32_t* marks(int64_t block, int64_t slot) const {
    return &marks_[(block * kMaxPool + slot) * words_];
  }

  std::span<int64_t> saved_by(int candidate) {
    return std::span(saved_).subspan(candidate * blocks_.size(), blocks_.size());
  }

  Indices marked_rows(const Block& block, int slot, Worker& worker) const {
    int32_t* list = worker.rows.reserve(words_ * kWordRows);
    size_t count = 0;
    const uint32_t* bits = marks(block.index, slot);
    for (int first = 0; first < block.size; first += 2 * kWordRows, bits += 2) {
      uint64_t mask = bits[0] | (first + kWordRows < block.size ? uint64_t{bits[1]} << kWordRows : 0);
      for (; mask != 0; mask &= mask - 1) list[count++] = first + std::countr_zero(mask);
    }
    // The kernel may mark the padding.
    while (count > 0 && list[count - 1] >= block.size) --count;
    return {list, count};
  }

  const double* measure(const Block& block, Indices rows, const double* point, double* out, Worker& worker) const {
    distances_.to_point(block.begin, rows, point, out, worker.scratch);
    return out;
  }

  void take_in_seed(const Block& block, Worker& worker) {
    BlockState& state = blocks_[block.index];
    if (!std::exchange(state.behind, false)) return;
    const Indices rows = marked_rows(block, seed_slot_, worker);
    const double* exact = tried_.data() != nullptr && seed_was_tried_last_
                              ? &tried_[block.begin]
                              : measure(block, rows, seed_.data(), worker.exact.reserve(block.size), worker);
    double* closest = sampler_.distances() + block.begin;
    for (size_t i = 0; i < rows.size(); ++i) closest[rows[i]] = std::min(closest[rows[i]], exact[i]);
    for (const int32_t row : state.has_limits ? rows : Indices())
      limits_[block.begin + row] = frame_.upper(closest[row]);
  }

  /// What a point of the pool saves in a block.
  int64_t try_on(const Block& block, int slot, Worker& worker) {
    const Indices rows = marked_rows(block, slot, worker);
    int32_t in_vain = 0;
    int64_t saved = 0;
    if (!rows.empty()) {
      double* room = tried_.data() != nullptr ? &tried_[block.begin] : worker.exact.reserve(block.size);
      const double *closest = sampler_.distances() + block.begin, scale = sampler_.scale();
      const double* exact = measure(block, rows, &pool()(slot, 0), room, worker);
      const std::span<const double> weights = dataset_.weights.gather(block.begin, rows, worker.weights);
      for (size_t i = 0; i < rows.size(); ++i) {
        saved += saved_weight(closest[rows[i]], exact[i], weights[i], scale);
        in_vain += exact[i] > closest[rows[i]] ? 1 : 0;
      }
    }
    blocks_[block.index].in_vain = in_vain;
    return saved;
  }

  /// The first seeds leave a candidate so many rows that listing them one by one costs more than a look at every pair.
  [[nodiscard]] bool marks_every_pair() const {
    return has_rows_in_lanes(cascade_.current()) && sampler_.block_rows() % kWordRows == 0 &&
           seeds_ < context_.target().tuning().early_seeds;
  }

  WorkCounts mark_pairs(Screen& screen, const Groups& groups, const Block& block, int index) {
    Worker& worker = workers_[index];
    const Indices rows = all_rows(block.size);
    const int64_t padded = round_up(block.size, kWordRows);
    const double* weights = dataset_.weights.gather(block.begin, rows, worker.weights).data();
    screen.load(block, rows, index);
    for (int group = 0; group < groups.count(); ++group) {
      const auto [first, count] = groups.range(group);
      const LowerBounds lower = screen.lower_bounds(rows, {first, count}, index);
      std::array<float, kMaxPool> saved;
      mark_gains_({.lower = Array::matrix(lower.values, count, padded, lower.center_stride),
                   .closest = std::span(sampler_.distances() + block.begin, padded),
                   .weights = std::span(weights, padded),
                   .frame_scale = frame_.scale(),
                   .scale = sampler_.scale(),
                   .marks = Array::matrix(marks(block.index, first), count, padded / kWordRows, words_),
                   .saved = std::span(saved).first(count)});
      // Rounding its two sampling weights adds at most 1 to what a row saves.
      for (int c = 0; c < count; ++c) worker.most_saved[first + c] += static_cast<int64_t>(saved[c]) + 1 + block.size;
    }
    // Lower bounds do not tell how loose they are, but the last trial did.
    return {.rows = block.size,
            .scanned = block.size * groups.centers(),
            .confirmed = blocks_[block.index].in_vain * groups.centers() / kTriedShare};
  }

  WorkCounts list_pairs(Screen& screen, const Groups& groups, const Block& block, int index) {
    Worker& worker = workers_[index];
    const double *closest = sampler_.distances() + block.begin, unscale = 1 / frame_.scale(), scale = sampler_.scale();
    const std::span<const double> weights = dataset_.weights.gather(block.begin, all_rows(block.size), worker.weights);
    float* limits = &limits_[block.begin];
    if (!std::exchange(blocks_[block.index].has_limits, true)) {
      for (int row = 0; row < block.size; ++row) limits[row] = frame_.upper(closest[row]);
    }
    uint32_t* bits = marks(block.index, 0);
    std::fill_n(bits, groups.centers() * words_, 0);
    const auto mark = [&](uint32_t row, int64_t slot, float lower) {
      const double least = std::max(lower, 0.0F) * unscale;
      bits[slot * words_ + row / kWordRows] |= 1U << row % kWordRows;
      worker.most_saved[slot] += saved_weight(closest[row], least * least, weights[row], scale);
    };
    WorkCounts counts = worker.candidates.list_all(screen, groups, block, limits, index, mark);
    counts.confirmed /= kTriedShare;
    return counts;
  }

  /// About one candidate in so many gets as far as float64.
  static constexpr int kTriedShare = 4;

  const Dataset& dataset_;
  Cascade& cascade_;
  const Frame& frame_;
  int64_t words_, seeds_ = 0;
  Distances distances_;
  Kernel<kernels::MarkGains> mark_gains_;
  Storage<uint32_t> marks_;
  Storage<float> limits_;  // An upper bound in the frame on each row's distance to the nearest seed.
  std::vector<BlockState> blocks_;
  Indices slots_;
  std::vector<int64_t> saved_;  // For each candidate that was tried, and each block.
  std::vector<double> seed_;
  int seed_slot_ = 0, tried_slot_ = 0;
  // For each block, the distances of the last trial's marked rows. That trial is mostly the winner's.
  Storage<double> tried_;
  OptionalClaim claim_{context_};
  bool seed_was_tried_last_ = false;
  PerWorker<Worker> workers_;
};

}  // namespace

std::unique_ptr<SeedRounds> screened_rounds(Shard& shard, const Dataset& dataset, Cascade& cascade) {
  return std::make_unique<ScreenedRounds>(shard, dataset, cascade);
}

}  // namespace nearkit::detail
