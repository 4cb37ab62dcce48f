#include "kernels/prepare.h"
#include "kernels/seeding.h"
#include "kmeans/seed_rounds.h"
#include "runtime/tuning.h"

namespace nearkit::detail {
namespace {

class DenseRounds final : public SeedRounds {
 public:
  DenseRounds(Context& context, const Dataset& dataset, Lottery& lottery, int block_rows)
      : context_(context),
        dataset_(dataset),
        lottery_(lottery),
        block_rows_(block_rows),
        type_(std::max(dataset.points.type(), ElementType::float32)),
        to_columns_(table::to_columns, context.target(), dataset.points.type(),
                    type_ == ElementType::float64 ? "float64" : "float32"),
        update_(table::seed_update, context.target(), type_),
        tile_rows_(
            std::max<int64_t>(
                context.target().tuning().seed_tile_bytes / element_size(type_) / dataset.cols() / kRowPadding, 1) *
            kRowPadding),
        origin_(dataset.cols()),
        centers_((kMaxCandidates + 1) * dataset.cols()),
        workers_(context) {}

  void accept(const Matrix<double>& candidates, int winner) override {
    // Also as the only candidate, since the kernel needs one.
    for (const int64_t slot : {0, 1}) {
      std::copy_n(&candidates(winner, 0), candidates.cols, &centers_[slot * candidates.cols]);
    }
  }

  /// At a scale of 0, since the lottery's may not suit these distances yet, and the tickets would overflow.
  void refresh(const Block& block, int worker) override { update(block, 1, 0, worker); }

  void trial(const Matrix<double>& candidates, Picks /*slots*/, Matrix<int64_t>& totals) override {
    std::ranges::copy(candidates.values, &centers_[candidates.cols]);
    context_.for_blocks(dataset_.rows(), block_rows_, [&](const Block& block, int worker) {
      const Totals found = update(block, candidates.rows, lottery_.scale(), worker);
      for (int64_t c = 0; c < candidates.rows; ++c) totals(c, block.index) = found[c];
    });
  }

 private:
  using Totals = std::array<int64_t, kMaxCandidates>;

  struct Worker {
    RowScratch rows;
    Storage<std::byte> columns;
    Storage<double> weights;
  };

  Totals update(const Block& block, int64_t candidates, double scale, int index) {
    Worker& worker = workers_[index];
    const int64_t cols = dataset_.cols(), stride = std::min<int64_t>(tile_rows_, block_rows_) + 16;
    const std::byte* columns = worker.columns.reserve(stride * cols * element_size(type_), std::byte{0});
    Totals totals{}, tile_totals{};
    for (int64_t begin = block.begin, end = begin + block.size; begin < end; begin += tile_rows_) {
      const int64_t count = std::min(tile_rows_, end - begin), padded = round_up(count, kRowPadding);
      to_columns_(dataset_.points.read(begin, count, worker.rows), Array(origin_.data(), type_, {{cols}}), 1.0,
                  Array(columns, type_, {{count}, {cols, stride}}));
      dataset_.points.prefetch(begin + count, count);
      update_(Array(columns, type_, {{padded}, {cols, stride}}), Array::matrix(centers_.data(), candidates + 1, cols),
              Array::vector(dataset_.weights.gather(begin, all_rows(count), worker.weights).data(), padded), scale,
              static_cast<int32_t>(padded), Array::vector(lottery_.distances() + begin, padded),
              Array::matrix(tile_totals.data(), 1, candidates));
      for (int64_t c = 0; c < candidates; ++c) totals[c] += tile_totals[c];
    }
    return totals;
  }

  Context& context_;
  const Dataset& dataset_;
  Lottery& lottery_;
  int block_rows_;
  ElementType type_;
  Kernel to_columns_, update_;
  int64_t tile_rows_;
  std::vector<double> origin_;   // All bits zero, which is 0 in float32 too.
  std::vector<double> centers_;  // The newest seed, then the candidates.
  PerWorker<Worker> workers_;
};

}  // namespace

std::unique_ptr<SeedRounds> dense_rounds(Context& context, const Dataset& dataset, Lottery& lottery, int block_rows) {
  return std::make_unique<DenseRounds>(context, dataset, lottery, block_rows);
}

}  // namespace nearkit::detail
