// Seeding on rows that cost a pass to reach. One pass screens the rest of the pool, and lists for each of its points
// the rows that it would bring closer, with their exact distances. The rounds that follow need only those lists.
#include <numeric>

#include "data/distances.h"
#include "jobs/kmeans/seeding/gain_lists.h"
#include "jobs/kmeans/seeding/seed_rounds.h"
#include "search/host/candidates.h"

namespace nearkit::detail {
namespace {

using Gain = GainLists::Gain;

constexpr int kBlockRows = 1024;

/// Small data can have this much for its lists beside its bytes for each row.
constexpr int64_t kExtraListBytes = 1 << 20;

int64_t claim_list_bytes(OptionalClaim& claim, int64_t wanted) {
  for (int64_t bytes = wanted; bytes > 0; bytes = bytes / 8 * 7) {
    if (claim.add(bytes)) return bytes;
  }
  return 0;
}

class StreamedRounds final : public SeedRounds {
 public:
  StreamedRounds(Shard& shard, const Methods& methods, int64_t list_row_bytes)
      : SeedRounds(shard, kBlockRows),
        methods_(methods),
        lists_(claim_list_bytes(claim_, shard.dataset().rows() * list_row_bytes + kExtraListBytes)),
        workers_(context_) {}

  void begin(const Matrix<double>& seeds) override { measure_to_seeds(shard_, seeds, sampler_.distances()); }

  void refresh(std::span<const int64_t> blocks) override {
    if (std::ssize(blocks) == sampler_.blocks()) {
      take_in_seed(0, sampler_.rows());
      return seed_.clear();
    }
    for (const int64_t index : blocks) {
      const Block block = block_at(index, sampler_.rows(), kBlockRows);
      take_in_seed(block.begin, block.begin + block.size);
    }
  }

  void preview(const Matrix<double>& pool) override {
    SeedRounds::preview(pool);
    listed_.clear();
  }

  bool bound(Indices slots, std::span<int64_t> most_saved) override {
    saved_.assign(slots.size(), std::vector<int64_t>(sampler_.blocks()));
    if (!seed_.empty() || list_of(slots.back()) >= lists_.count()) {
      pass(slots);
    } else {
      context_.parallel(std::ssize(slots), [&](int64_t c, int worker) {
        lists_.for_each(list_of(slots[c]),
                        [&](std::span<const Gain> gains) { add_savings(gains, saved_[c], workers_[worker]); });
      });
    }
    for (size_t c = 0; c < slots.size(); ++c) most_saved[c] = std::reduce(saved_[c].begin(), saved_[c].end());
    return true;
  }

  void accept(int candidate, int slot) override {
    sampler_.deduct(saved_[candidate]);
    const int list = list_of(slot);
    if (list >= lists_.count()) return seed_.assign(&pool()(slot, 0), &pool()(slot, 0) + pool().cols);
    double* closest = sampler_.distances();
    lists_.for_each(list, [&](std::span<const Gain> gains) {
      for (const Gain& gain : gains) closest[gain.row] = std::min(closest[gain.row], gain.distance);
    });
  }

 private:
  struct Worker {
    CandidateLister candidates;
    std::vector<std::vector<int32_t>> marked;  // For each listed point.
    std::vector<Gain> gains;
    Storage<float> seed_bounds;
    Storage<double> exact, weights;
    RowScratch rows;
  };

  /// kMaxPool for a slot that the last pass left out.
  [[nodiscard]] int list_of(int32_t slot) const {
    const auto found = std::ranges::find(listed_, slot);
    return found == listed_.end() ? kMaxPool : static_cast<int>(found - listed_.begin());
  }

  const double* measure(const Dataset& chunk, int64_t begin, Indices rows, const double* point, Worker& worker) const {
    double* exact = worker.exact.reserve(kMaxBlockRows);
    Distances(context_.target(), chunk.points, Metric::l2).to_point(begin, rows, point, exact, worker.rows);
    return exact;
  }

  void take_in_seed(const Dataset& chunk, const Block& block, double* closest, Worker& worker) const {
    if (seed_.empty()) return;
    const double* exact = measure(chunk, block.begin, all_rows(block.size), seed_.data(), worker);
    for (int i = 0; i < block.size; ++i) closest[i] = std::min(closest[i], exact[i]);
  }

  void take_in_seed(int64_t begin, int64_t end) {
    if (seed_.empty()) return;
    shard_.for_each(begin, end, [&](const Dataset& chunk, int64_t first) {
      context_.for_blocks(chunk.rows(), chunk.points.tile_rows(), [&](const Block& block, int worker) {
        take_in_seed(chunk, block, sampler_.distances() + first + block.begin, workers_[worker]);
      });
    });
  }

  /// Adds up what the gains save in each block, which other threads may share.
  void add_savings(std::span<const Gain> gains, std::span<int64_t> by_block, Worker& worker) const {
    const Weights& weights = shard_.dataset().weights;
    for (auto gain = gains.begin(); gain != gains.end();) {
      const int64_t block = gain->row / kBlockRows;
      int64_t saved = 0;
      for (; gain != gains.end() && gain->row / kBlockRows == block; ++gain) {
        const double weight = weights.given() ? weights.gather(gain->row, all_rows(1), worker.weights)[0] : 1;
        saved += saved_weight(sampler_.distances()[gain->row], gain->distance, weight, sampler_.scale());
      }
      std::atomic_ref(by_block[block]) += saved;
    }
  }

  /// Tries the candidates, and lists their gains and those of the points behind them in the pool.
  void pass(Indices slots) {
    listed_.assign(slots.begin(), slots.end());
    for (int32_t slot = slots.back() + 1; slot < pool().rows && std::ssize(listed_) < most_listed_; ++slot) {
      listed_.push_back(slot);
    }
    Matrix<double> points{std::ssize(listed_), pool().cols};
    for (const int32_t slot : listed_) {
      points.values.insert(points.values.end(), &pool()(slot, 0), &pool()(slot, 0) + pool().cols);
    }
    lists_.reset(static_cast<int>(points.rows));

    const Groups groups(points.rows, kGroupMultiple);
    shard_.for_each([&](const Dataset& chunk, int64_t begin) {
      Cascade cascade(context_, chunk, methods_, points.rows, false);
      cascade.pass(points, groups, [&](Screen& screen, const Block& block, int index) {
        Worker& worker = workers_[index];
        double* closest = sampler_.distances() + begin + block.begin;
        take_in_seed(chunk, block, closest, worker);
        float* seed_bounds = worker.seed_bounds.reserve(kMaxBlockRows);
        for (int i = 0; i < block.size; ++i) seed_bounds[i] = cascade.frame().upper(closest[i]);
        worker.marked.resize(points.rows);
        for (std::vector<int32_t>& rows : worker.marked) rows.clear();
        const WorkCounts counts =
            worker.candidates.list_all(screen, groups, block, seed_bounds, index,
                                       [&](int32_t row, int32_t point, float) { worker.marked[point].push_back(row); });
        list_gains(chunk, begin, block, points, worker);
        return counts;
      });
    });
    seed_.clear();
    most_listed_ = lists_.count() < points.rows ? 2 * lists_.count() + 1 : std::min(2 * most_listed_, kMaxPool);
  }

  void list_gains(const Dataset& chunk, int64_t begin, const Block& block, const Matrix<double>& points,
                  Worker& worker) {
    for (int point = 0; point < std::ssize(saved_) || point < lists_.count(); ++point) {
      const Indices rows = worker.marked[point];
      if (rows.empty()) continue;
      const double* exact = measure(chunk, block.begin, rows, &points(point, 0), worker);
      worker.gains.clear();
      for (size_t i = 0; i < rows.size(); ++i) {
        const int64_t row = begin + block.begin + rows[i];
        if (exact[i] < sampler_.distances()[row]) worker.gains.push_back({row, exact[i]});
      }
      if (point < std::ssize(saved_)) add_savings(worker.gains, saved_[point], worker);
      lists_.append(point, worker.gains);
    }
  }

  const Methods& methods_;
  OptionalClaim claim_{context_};
  GainLists lists_;
  std::vector<std::vector<int64_t>> saved_;  // For each candidate and block.
  std::vector<int32_t> listed_;              // The slot of each list.
  int most_listed_ = kMaxPool;               // Screening many more points than get a list would be in vain.
  std::vector<double> seed_;                 // The newest, if it had no list and some rows have yet to meet it.
  PerWorker<Worker> workers_;
};

}  // namespace

std::unique_ptr<SeedRounds> streamed_rounds(Shard& shard, const Methods& methods, int64_t list_row_bytes) {
  return std::make_unique<StreamedRounds>(shard, methods, list_row_bytes);
}

}  // namespace nearkit::detail
