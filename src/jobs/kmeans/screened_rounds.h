// Seeding from a pool that one pass has screened. The screen runs on the host or on a device, and the rest on the host.
#pragma once

#include <atomic>

#include "data/distances.h"
#include "jobs/kmeans/seed_rounds.h"

namespace nearkit::detail {

/// A trial takes float64 distances only for the candidates that may win, and for the rows that they may be closer to.
class ScreenedRounds : public SeedRounds {
 public:
  ScreenedRounds(const ScreenedRounds&) = delete;
  ScreenedRounds& operator=(const ScreenedRounds&) = delete;
  ~ScreenedRounds() override { context_.release_memory(tried_.capacity() * kBytes<double>); }

  void accept(const Matrix<double>& candidates, int winner) final;
  void refresh(const Block& block, int worker) final;
  void preview(const Matrix<double>& pool) final;
  void trial(const Matrix<double>& candidates, Indices slots, Matrix<int64_t>& totals) final;
  bool bound(Indices slots, std::span<int64_t> most_saved) final;
  void try_one(const double* candidate, int slot, std::span<int64_t> totals) final;

 protected:
  /// `frame` is the screen's. The first rounds go to `early` if given.
  ScreenedRounds(Context& context, const Dataset& dataset, D2Sampler& sampler, const Frame& frame,
                 std::unique_ptr<SeedRounds> early);

  /// Refreshes every block. For each row of the pool, marks the rows that it may be closer to than their seed_bounds_,
  /// and adds to most_saved_ the most sampling weight that it could save.
  virtual void screen_pool(const Matrix<double>& pool) = 0;

  /// A bit for each row of one of the sampler's blocks. Those of consecutive slots are `words_` apart.
  [[nodiscard]] uint64_t* marks(int64_t block, int64_t slot) const {
    return &marks_[(block * kMaxPool + slot) * words_];
  }

  Context& context_;
  D2Sampler& sampler_;
  const Dataset& dataset_;
  const Frame& frame_;
  int64_t words_;
  int64_t seeds_ = 0;
  Storage<float> seed_bounds_;  // An upper bound in the frame on each row's distance to the nearest seed.
  // New seeds only lower what a candidate can save, so this bound holds for as long as the pool lasts.
  std::array<std::atomic<int64_t>, kMaxPool> most_saved_{};

 private:
  static constexpr int kEveryRow = -1;

  struct Worker {
    Storage<int32_t> rows;
    Storage<double> exact, weights;
    RowScratch scratch;
  };

  void begin_screening();
  Indices marked_rows(const Block& block, int slot, Worker& worker) const;
  const double* measure(const Block& block, Indices rows, const double* point, double* out, Worker& worker) const;
  int64_t saved_by(const Block& block, const double* point, int slot, int worker);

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

}  // namespace nearkit::detail
