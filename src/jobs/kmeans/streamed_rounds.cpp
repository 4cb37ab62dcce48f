// Seeding on rows that cost a pass to reach. One pass screens the rest of the pool, and lists for each of its points
// the rows that it would bring closer, with their exact distances. The rounds that follow need only those lists.
#include "data/distances.h"
#include "data/shard.h"
#include "jobs/kmeans/gain_lists.h"
#include "jobs/kmeans/seed_rounds.h"
#include "search/candidates.h"

namespace nearkit::detail {
namespace {

using Gain = GainLists::Gain;

/// Small data can have this much for its lists beside its bytes for each row.
constexpr int64_t kExtraListBytes = 1 << 20;

int64_t claim_list_bytes(Context& context, int64_t wanted) {
  for (int64_t bytes = wanted; bytes > 0; bytes = bytes / 8 * 7) {
    if (context.optional_memory(bytes)) return bytes;
  }
  return 0;
}

class StreamedRounds final : public SeedRounds {
 public:
  StreamedRounds(Shard& shard, D2Sampler& sampler, const Methods& methods, int64_t list_row_bytes)
      : shard_(shard),
        context_(shard.context()),
        sampler_(sampler),
        methods_(methods),
        list_bytes_(claim_list_bytes(context_, shard.dataset().rows() * list_row_bytes + kExtraListBytes)),
        lists_(list_bytes_),
        workers_(context_) {}
  ~StreamedRounds() override { context_.release_memory(list_bytes_); }

  void accept(const Matrix<double>& candidates, int winner) override {
    const int list = tried_.empty() ? kMaxPool : list_of(tried_[winner]);
    if (list >= lists_.count()) return seed_.assign(&candidates(winner, 0), &candidates(winner, 0) + candidates.cols);
    double* closest = sampler_.distances();
    lists_.for_each(list, [&](std::span<const Gain> gains) {
      for (const Gain& gain : gains) closest[gain.row] = std::min(closest[gain.row], gain.distance);
    });
  }

  void refresh(const Block& block, int /*worker*/) override { take_in_seed(block.begin, block.begin + block.size); }

  void refresh_all(Context& /*context*/, const D2Sampler& /*sampler*/) override {
    take_in_seed(0, shard_.dataset().rows());
    seed_.clear();
  }

  void preview(const Matrix<double>& pool) override {
    pool_ = pool;
    listed_.clear();
  }

  void trial(const Matrix<double>& /*candidates*/, Indices slots, Matrix<int64_t>& totals) override {
    tried_.assign(slots.begin(), slots.end());
    for (int64_t c = 0; c < totals.rows; ++c) std::ranges::copy(sampler_.block_totals(), row_of(totals, c).begin());
    if (!seed_.empty() || list_of(slots.back()) >= lists_.count()) return pass(totals);
    context_.parallel(totals.rows, [&](int64_t c, int worker) {
      lists_.for_each(list_of(slots[c]),
                      [&](std::span<const Gain> gains) { deduct(gains, row_of(totals, c), workers_[worker]); });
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
    Distances(context_.target(), chunk.points, Metric::l2)(begin, rows, Array::matrix(point, 1, chunk.cols()),
                                                           zeros(0).data(), exact, worker.rows);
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

  /// Takes what the gains save off their blocks' totals, which other threads may share.
  void deduct(std::span<const Gain> gains, std::span<int64_t> totals, Worker& worker) const {
    const Weights& weights = shard_.dataset().weights;
    for (auto gain = gains.begin(); gain != gains.end();) {
      const int64_t block = gain->row / kSamplerBlockRows;
      int64_t saved = 0;
      for (; gain != gains.end() && gain->row / kSamplerBlockRows == block; ++gain) {
        const double weight = weights.given() ? weights.gather(gain->row, all_rows(1), worker.weights)[0] : 1;
        const double closest = sampler_.distances()[gain->row];
        saved += sampler_.sampling_weight(closest, weight) -
                 sampler_.sampling_weight(std::min(gain->distance, closest), weight);
      }
      std::atomic_ref(totals[block]) -= saved;
    }
  }

  /// Tries the candidates, and lists their gains and those of the points behind them in the pool.
  void pass(Matrix<int64_t>& totals) {
    listed_ = tried_;
    for (int32_t slot = tried_.back() + 1; slot < pool_.rows && std::ssize(listed_) < most_listed_; ++slot) {
      listed_.push_back(slot);
    }
    Matrix<double> points{std::ssize(listed_), pool_.cols};
    for (const int32_t slot : listed_) {
      points.values.insert(points.values.end(), &pool_(slot, 0), &pool_(slot, 0) + pool_.cols);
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
        list_gains(chunk, begin, block, points, totals, worker);
        return counts;
      });
    });
    seed_.clear();
    most_listed_ = lists_.count() < points.rows ? 2 * lists_.count() + 1 : std::min(2 * most_listed_, kMaxPool);
  }

  void list_gains(const Dataset& chunk, int64_t begin, const Block& block, const Matrix<double>& points,
                  Matrix<int64_t>& totals, Worker& worker) {
    for (int point = 0; point < totals.rows || point < lists_.count(); ++point) {
      const Indices rows = worker.marked[point];
      if (rows.empty()) continue;
      const double* exact = measure(chunk, block.begin, rows, &points(point, 0), worker);
      worker.gains.clear();
      for (size_t i = 0; i < rows.size(); ++i) {
        const int64_t row = begin + block.begin + rows[i];
        if (exact[i] < sampler_.distances()[row]) worker.gains.push_back({row, exact[i]});
      }
      if (point < totals.rows) deduct(worker.gains, row_of(totals, point), worker);
      lists_.append(point, worker.gains);
    }
  }

  Shard& shard_;
  Context& context_;
  D2Sampler& sampler_;
  const Methods& methods_;
  int64_t list_bytes_;
  GainLists lists_;
  Matrix<double> pool_;
  std::vector<int32_t> tried_, listed_;  // The slots of the last trial, and of the lists.
  int most_listed_ = kMaxPool;           // Screening many more points than get a list would be in vain.
  std::vector<double> seed_;             // The newest, if it had no list and some rows have yet to meet it.
  PerWorker<Worker> workers_;
};

}  // namespace

std::unique_ptr<SeedRounds> streamed_rounds(Shard& shard, D2Sampler& sampler, const Methods& methods,
                                            int64_t list_row_bytes) {
  return std::make_unique<StreamedRounds>(shard, sampler, methods, list_row_bytes);
}

}  // namespace nearkit::detail
