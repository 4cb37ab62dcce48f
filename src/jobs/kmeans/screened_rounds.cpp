// Seeding from a pool that one pass has screened.
#include <atomic>
#include <utility>

#include "data/distances.h"
#include "jobs/kmeans/seed_rounds.h"
#include "runtime/tuning.h"
#include "search/candidates.h"

namespace nearkit::detail {
namespace {

/// A trial takes float64 distances only for the candidates that may win, and for the rows that they may be closer to.
class ScreenedRounds final : public SeedRounds {
 public:
  ScreenedRounds(Context& context, const Dataset& dataset, D2Sampler& sampler, Cascade& cascade,
                 std::unique_ptr<SeedRounds> early);
  ScreenedRounds(const ScreenedRounds&) = delete;
  ScreenedRounds& operator=(const ScreenedRounds&) = delete;
  ~ScreenedRounds() override { context_.release_memory(tried_.capacity() * kBytes<double>); }

  void accept(const Matrix<double>& candidates, int winner) override;
  void refresh(const Block& block, int worker) override;
  void preview(const Matrix<double>& pool) override;
  void trial(const Matrix<double>& candidates, Indices slots, Matrix<int64_t>& totals) override;
  bool bound(Indices slots, std::span<int64_t> most_saved) override;
  void try_one(const double* candidate, int slot, std::span<int64_t> totals) override;

 private:
  /// Refreshes every block. For each row of the pool, marks the rows that it may be closer to than their seed_bounds_,
  /// and adds to most_saved_ the most sampling weight that it could save.
  void screen_pool(const Matrix<double>& pool);
  WorkCounts screen_block(Screen& screen, const Groups& groups, const Block& block, int index);

  /// A bit for each row of one of the sampler's blocks. Those of consecutive slots are `words_` apart.
  [[nodiscard]] uint64_t* marks(int64_t block, int64_t slot) const {
    return &marks_[(block * kMaxPool + slot) * words_];
  }

  static constexpr int kEveryRow = -1;

  struct Worker {
    Storage<int32_t> rows;
    Storage<double> exact, weights;
    RowScratch scratch;
    CandidateLister candidates;
  };

  void begin_screening();
  Indices marked_rows(const Block& block, int slot, Worker& worker) const;
  const double* measure(const Block& block, Indices rows, const double* point, double* out, Worker& worker) const;
  int64_t saved_by(const Block& block, const double* point, int slot, int worker);

  Context& context_;
  D2Sampler& sampler_;
  const Dataset& dataset_;
  Cascade& cascade_;
  const Frame& frame_;
  int64_t words_;
  int64_t seeds_ = 0;
  Storage<float> seed_bounds_;  // An upper bound in the frame on each row's distance to the nearest seed.
  // New seeds only lower what a candidate can save, so this bound holds for as long as the pool lasts.
  std::array<std::atomic<int64_t>, kMaxPool> most_saved_{};
  std::unique_ptr<SeedRounds> early_;
  Distances distances_;
  Storage<uint64_t> marks_;
  std::vector<int32_t> slots_;
  std::vector<int64_t> seeds_in_;  // How many seeds each block's distances account for.
  std::vector<double> seed_;
  int seed_slot_ = kEveryRow, tried_slot_ = kEveryRow;
  // For each block, the distances of the last trial's marked rows. That trial is mostly the winner's.
  Storage<double> tried_;
  bool seed_was_tried_last_ = false;
  PerWorker<Worker> workers_;
};

ScreenedRounds::ScreenedRounds(Context& context, const Dataset& dataset, D2Sampler& sampler, Cascade& cascade,
                               std::unique_ptr<SeedRounds> early)
    : context_(context),
      sampler_(sampler),
      dataset_(dataset),
      cascade_(cascade),
      frame_(cascade.frame()),
      words_(ceil_div(sampler.block_rows(), 64)),
      early_(std::move(early)),
      distances_(context.target(), dataset.points, Metric::l2),
      seeds_in_(sampler.blocks()),
      workers_(context) {
  cascade.restart();
  if (context.optional_memory(dataset.rows() * kBytes<double>)) tried_.reserve(dataset.rows());
}

void ScreenedRounds::accept(const Matrix<double>& candidates, int winner) {
  ++seeds_;
  if (early_) return early_->accept(candidates, winner);
  seed_.assign(&candidates(winner, 0), &candidates(winner, 0) + candidates.cols);
  seed_slot_ = seeds_ == 1 ? kEveryRow : slots_[winner];
  seed_was_tried_last_ = seeds_ > 1 && seed_slot_ == tried_slot_;
}

void ScreenedRounds::refresh(const Block& block, int worker) {
  if (early_) return early_->refresh(block, worker);
  if (std::exchange(seeds_in_[block.index], seeds_) == seeds_) return;
  const Indices rows = marked_rows(block, seed_slot_, workers_[worker]);
  const bool kept = tried_.data() != nullptr && seed_was_tried_last_;
  const double* exact =
      kept ? &tried_[block.begin]
           : measure(block, rows, seed_.data(), workers_[worker].exact.reserve(kMaxBlockRows), workers_[worker]);
  double* closest = sampler_.distances() + block.begin;
  for (size_t i = 0; i < rows.size(); ++i) {
    closest[rows[i]] = std::min(closest[rows[i]], exact[i]);
    if (seed_bounds_.data() != nullptr) seed_bounds_[block.begin + rows[i]] = frame_.upper(closest[rows[i]]);
  }
}

void ScreenedRounds::preview(const Matrix<double>& pool) {
  if (early_ && seeds_ < context_.target().tuning().early_seeds) return;
  if (seed_bounds_.data() == nullptr) begin_screening();
  for (std::atomic<int64_t>& saved : most_saved_) saved = 0;
  screen_pool(pool);
}

/// Only the early rounds get here, since the others have bounds.
void ScreenedRounds::trial(const Matrix<double>& candidates, Indices slots, Matrix<int64_t>& totals) {
  early_->trial(candidates, slots, totals);
}

bool ScreenedRounds::bound(Indices slots, std::span<int64_t> most_saved) {
  if (early_) return false;
  slots_.assign(slots.begin(), slots.end());
  for (size_t c = 0; c < slots.size(); ++c) most_saved[c] = most_saved_[slots[c]];
  return true;
}

void ScreenedRounds::try_one(const double* candidate, int slot, std::span<int64_t> totals) {
  context_.for_blocks(dataset_.rows(), sampler_.block_rows(), [&](const Block& block, int worker) {
    refresh(block, worker);
    totals[block.index] = sampler_.block_totals()[block.index] - saved_by(block, candidate, slot, worker);
  });
  tried_slot_ = slot;
}

void ScreenedRounds::begin_screening() {
  Storage<float> seed_bounds(dataset_.rows());
  context_.for_blocks(dataset_.rows(), sampler_.block_rows(), [&](const Block& block, int worker) {
    refresh(block, worker);
    seeds_in_[block.index] = seeds_;
    for (int64_t row = block.begin; row < block.begin + block.size; ++row) {
      seed_bounds[row] = frame_.upper(sampler_.distances()[row]);
    }
  });
  early_.reset();
  seed_bounds_ = std::move(seed_bounds);
  marks_.reserve(sampler_.blocks() * kMaxPool * words_);
}

Indices ScreenedRounds::marked_rows(const Block& block, int slot, Worker& worker) const {
  if (slot == kEveryRow) return all_rows(block.size);
  int32_t* list = worker.rows.reserve(kMaxBlockRows);
  size_t count = 0;
  const uint64_t* bits = marks(block.index, slot);
  for (int word = 0; word < words_; ++word) {
    for (uint64_t mask = bits[word]; mask != 0; mask &= mask - 1) list[count++] = 64 * word + std::countr_zero(mask);
  }
  return {list, count};
}

const double* ScreenedRounds::measure(const Block& block, Indices rows, const double* point, double* out,
                                      Worker& worker) const {
  distances_(block.begin, rows, Array::matrix(point, 1, dataset_.cols()), zeros(0).data(), out, worker.scratch);
  return out;
}

int64_t ScreenedRounds::saved_by(const Block& block, const double* point, int slot, int worker) {
  const Indices rows = marked_rows(block, slot, workers_[worker]);
  if (rows.empty()) return 0;
  double* room = tried_.data() != nullptr ? &tried_[block.begin] : workers_[worker].exact.reserve(kMaxBlockRows);
  const double* exact = measure(block, rows, point, room, workers_[worker]);
  const std::span<const double> weights = dataset_.weights.gather(block.begin, rows, workers_[worker].weights);
  int64_t saved = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    const double closest = sampler_.distances()[block.begin + rows[i]];
    saved += sampler_.sampling_weight(closest, weights[i]) -
             sampler_.sampling_weight(std::min(exact[i], closest), weights[i]);
  }
  return saved;
}

void ScreenedRounds::screen_pool(const Matrix<double>& pool) {
  // Larger groups cost less for each candidate, once rows seldom have two candidates in one.
  const Groups groups(pool.rows, dataset_.cols() <= kNarrowCols || seeds_ < 256 ? kGroupMultiple : 2 * kGroupMultiple);
  cascade_.pass(pool, groups, [&](Screen& screen, const Block& block, int worker) {
    refresh(block, worker);
    return screen_block(screen, groups, block, worker);
  });
}

WorkCounts ScreenedRounds::screen_block(Screen& screen, const Groups& groups, const Block& block, int index) {
  Worker& worker = workers_[index];
  const double* closest = sampler_.distances() + block.begin;
  const double unscale = 1 / frame_.scale();
  const std::span<const double> weights = dataset_.weights.gather(block.begin, all_rows(block.size), worker.weights);

  std::array<int64_t, kMaxPool> saved{};
  uint64_t* bits = marks(block.index, 0);
  std::fill_n(bits, groups.centers() * words_, 0);
  const auto mark = [&](int32_t row, int64_t slot, float lower) {
    const double least = std::max(lower, 0.0F) * unscale;
    bits[slot * words_ + row / 64] |= uint64_t{1} << (row % 64);
    saved[slot] += sampler_.sampling_weight(closest[row], weights[row]) -
                   sampler_.sampling_weight(std::min(least * least, closest[row]), weights[row]);
  };
  WorkCounts counts = worker.candidates.list_all(screen, groups, block, &seed_bounds_[block.begin], index, mark);
  for (int64_t slot = 0; slot < groups.centers(); ++slot) most_saved_[slot] += saved[slot];
  // About a quarter of the candidates get as far as float64.
  counts.confirmed /= 4;
  return counts;
}

}  // namespace

std::unique_ptr<SeedRounds> screened_rounds(Context& context, const Dataset& dataset, D2Sampler& sampler,
                                            Cascade& cascade, std::unique_ptr<SeedRounds> early) {
  return std::make_unique<ScreenedRounds>(context, dataset, sampler, cascade, std::move(early));
}

}  // namespace nearkit::detail
