#include "jobs/kmeans/seed_rounds.h"
#include "runtime/tuning.h"

namespace nearkit::detail {
namespace {

class DenseRounds final : public SeedRounds {
 public:
  DenseRounds(Context& context, const Dataset& dataset, D2Sampler& sampler, int block_rows)
      : context_(context),
        dataset_(dataset),
        sampler_(sampler),
        block_rows_(block_rows),
        type_(std::max(dataset.points.type(), ElementType::float32)),
        to_columns_(context.target(), dataset.points.type(), type_ == ElementType::float64 ? "float64" : "float32"),
        update_(context.target(), type_),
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

  /// At a scale of 0, since the sampler's may not suit these distances yet, and the sampling weights would overflow.
  void refresh(const Block& block, int worker) override { update(block, 1, 0, worker); }

  void trial(const Matrix<double>& candidates, Indices /*slots*/, Matrix<int64_t>& totals) override {
    std::ranges::copy(candidates.values, &centers_[candidates.cols]);
    context_.for_blocks(dataset_.rows(), block_rows_, [&](const Block& block, int worker) {
      const Totals found = update(block, candidates.rows, sampler_.scale(), worker);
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
      to_columns_({dataset_.points.read(begin, count, worker.rows),
                   kernels::no_centering({origin_.data(), type_, {{cols}}}),
                   Array(columns, type_, {{count}, {cols, stride}})});

      update_({.rows = Array(columns, type_, {{padded}, {cols, stride}}),
               .centers = Array::matrix(centers_.data(), candidates + 1, cols),
               .weights = std::span(dataset_.weights.gather(begin, all_rows(count), worker.weights).data(), padded),
               .scale = scale,
               .block_rows = static_cast<int32_t>(padded),
               .closest = std::span(sampler_.distances() + begin, padded),
               .potentials = Array::matrix(tile_totals.data(), 1, candidates)});
      for (int64_t c = 0; c < candidates; ++c) totals[c] += tile_totals[c];
    }
    return totals;
  }

  Context& context_;
  const Dataset& dataset_;
  D2Sampler& sampler_;
  int block_rows_;
  ElementType type_;
  Kernel<kernels::ToColumns> to_columns_;
  Kernel<kernels::SeedUpdate> update_;
  int64_t tile_rows_;
  std::vector<double> origin_;   // All bits zero, which is 0 in float32 too.
  std::vector<double> centers_;  // The newest seed, then the candidates.
  PerWorker<Worker> workers_;
};

}  // namespace

std::unique_ptr<SeedRounds> dense_rounds(Context& context, const Dataset& dataset, D2Sampler& sampler, int block_rows) {
  return std::make_unique<DenseRounds>(context, dataset, sampler, block_rows);
}

}  // namespace nearkit::detail
