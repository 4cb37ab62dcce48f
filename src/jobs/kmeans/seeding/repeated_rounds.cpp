// Seeding where few sparse rows are distinct. A candidate is measured against those, and only a winner meets all the
// rows, whose order decides the draws.
#include <utility>

#include "data/distances.h"
#include "data/sparse/sparse_repeats.h"
#include "jobs/kmeans/seeding/seed_rounds.h"

namespace nearkit::detail {
namespace {

class RepeatedRounds final : public SeedRounds {
 public:
  RepeatedRounds(Shard& shard, const SparseRepeats& repeats)
      : SeedRounds(shard, kBlockRows),
        distinct_(repeats.dataset()),
        ids_(repeats.ids()),
        distances_(context_.target(), distinct_.points, Metric::l2),
        closest_(distinct_.rows(), HUGE_VAL),
        saved_(distinct_.rows(), 0),
        workers_(context_) {}

  void begin(const Matrix<double>& seeds) override {
    for (int64_t i = 0; i < seeds.rows; ++i) {
      measure(&seeds(i, 0),
              [&](int64_t row, double distance, int) { closest_[row] = std::min(closest_[row], distance); });
    }
    spread();
  }

  bool bound(Indices slots, std::span<int64_t> most_saved) override {
    for (size_t c = 0; c < slots.size(); ++c) {
      measure(&pool()(slots[c], 0), [&](int64_t row, double distance, int worker) {
        workers_[worker].saved += distinct_.times[row] * saved_weight(closest_[row], distance, 1, sampler_.scale());
      });
      most_saved[c] = 0;
      for (int worker = 0; worker < workers_.size(); ++worker)
        most_saved[c] += std::exchange(workers_[worker].saved, 0);
    }
    return true;
  }

  void accept(int /*candidate*/, int slot) override {
    measure(&pool()(slot, 0), [&](int64_t row, double distance, int) {
      saved_[row] = saved_weight(closest_[row], distance, 1, sampler_.scale());
      closest_[row] = std::min(closest_[row], distance);
    });
    sampler_.deduct(spread());
  }

 private:
  static constexpr int kBlockRows = 1024;

  struct Worker {
    RowScratch scratch;
    std::array<double, kBlockRows> distances;
    int64_t saved = 0;
  };

  /// Calls visit(a distinct row, its distance to the point, the worker).
  void measure(const double* point, const auto& visit) {
    context_.for_blocks(distinct_.rows(), kBlockRows, [&](const Block& block, int index) {
      Worker& worker = workers_[index];
      distances_.to_point(block.begin, all_rows(block.size), point, worker.distances.data(), worker.scratch);
      for (int i = 0; i < block.size; ++i) visit(block.begin + i, worker.distances[i], index);
    });
  }

  /// Gives all the rows their distances, and returns what the newest seed saved in each block.
  std::vector<int64_t> spread() {
    std::vector<int64_t> totals(sampler_.blocks());
    context_.for_blocks(sampler_.rows(), kBlockRows, [&](const Block& block, int) {
      double* distances = sampler_.distances();
      int64_t total = 0;
      for (int64_t row = block.begin; row < block.begin + block.size; ++row) {
        distances[row] = closest_[ids_[row]];
        total += saved_[ids_[row]];
      }
      totals[block.index] = total;
    });
    return totals;
  }

  const Dataset& distinct_;
  const int32_t* ids_;
  Distances distances_;
  Storage<double> closest_;  // Of each distinct row, as is the next.
  Storage<int64_t> saved_;
  PerWorker<Worker> workers_;
};

}  // namespace

std::unique_ptr<SeedRounds> repeated_rounds(Shard& shard, const SparseRepeats& repeats) {
  return std::make_unique<RepeatedRounds>(shard, repeats);
}

}  // namespace nearkit::detail
