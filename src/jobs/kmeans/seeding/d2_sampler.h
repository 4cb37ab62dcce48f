// D² sampling: draws a row in proportion to its weight times its squared distance to the nearest seed.
//
// That product is scaled and rounded to an integer, the sampling weight, so the sums are exact and a draw does not
// depend on how the rows are cut into blocks, or among ranks. Each rank has a sampler of its own rows, and all make the
// same calls.
#pragma once

#include <bit>
#include <functional>

#include "data/dataset.h"
#include "data/parts/ranks.h"
#include "sums/block_scan.h"

namespace nearkit::detail {

/// The integer nearest to distance * weight * scale, exactly as the kernels compute it.
inline int64_t sampling_weight(double distance, double weight, double scale) {
  return std::bit_cast<int64_t>(distance * weight * scale + 0x1p52) - std::bit_cast<int64_t>(0x1p52);
}

/// How much of it a row loses when its distance falls from `closest` to `distance`, if that is less.
inline int64_t saved_weight(double closest, double distance, double weight, double scale) {
  return sampling_weight(closest, weight, scale) - sampling_weight(std::min(distance, closest), weight, scale);
}

/// The scale that makes the heaviest row of any rank as heavy as the sums have room for. `own` is the range of this
/// rank's distances times their weights.
double sampling_scale(Ranks& ranks, Range own, const Dataset& dataset);

/// Below this total, the distances have shrunk so far that rounding their sampling weights blurs them.
inline int64_t least_sampling_total(const Dataset& dataset) { return dataset.total_rows << 16; }

/// The sampling weight of this rank, of the lower ones and of all.
struct SamplingTotals {
  SamplingTotals() = default;
  SamplingTotals(Ranks& ranks, int64_t own_total);

  int64_t own = 0, before = 0, all = 0;
};

class D2Sampler {
 public:
  /// `places`, unless null, says where in distances() each row's is kept. Until the first fill, all count as 1.
  D2Sampler(Context& context, Ranks& ranks, const Dataset& dataset, int block_rows, const int32_t* places = nullptr);

  /// kRowPadding zeros follow them. After a change, recount, or bring the block totals up to date and add_up.
  [[nodiscard]] double* distances() const { return distances_.data(); }
  void fill(double distance);

  [[nodiscard]] int64_t rows() const { return dataset_.rows(); }
  [[nodiscard]] int block_rows() const { return block_rows_; }
  [[nodiscard]] int64_t blocks() const { return blocks_; }
  [[nodiscard]] double scale() const { return scale_; }

  /// Chooses the scale anew, and adds up the rows.
  void recount();
  void recount_at(double scale);

  [[nodiscard]] std::span<int64_t> block_totals() const { return {totals_.data(), static_cast<size_t>(blocks_)}; }
  void deduct(std::span<const int64_t> from_each_block);
  void add_up();

  /// Of all ranks.
  [[nodiscard]] int64_t total() const { return ranks_totals_.all; }
  [[nodiscard]] bool needs_rescaling() const { return total() < least_sampling_total(dataset_); }

  struct Draw {
    int64_t row = -1;  // Or it is another rank's.
    double distance = 0, weight = 0;
  };
  using Refresh = std::function<void(std::span<const int64_t> blocks)>;

  /// For each of these random numbers a row with a sampling weight, of which there must be one. `refresh` is first
  /// shown the blocks that hold them, in rising order. The result lasts until the next call.
  std::span<const Draw> draw(std::span<const uint64_t> bits, const Refresh& refresh = {});

 private:
  struct Worker {
    Storage<double> weights, distances;
  };

  /// A draw's place within its block's sampling weight.
  struct Point {
    int64_t block, offset;
    size_t draw;
  };

  std::span<const double> distances_of(const Block& block, Worker& worker) const;
  std::span<const double> weights_of(const Block& block, Worker& worker) const;
  void find_rows(int64_t index, Worker& worker);

  Context& context_;
  Ranks& ranks_;
  const Dataset& dataset_;
  const int32_t* places_;
  int block_rows_;
  int64_t blocks_;
  bool filled_ = false;
  double scale_ = 0;
  SamplingTotals ranks_totals_;
  BlockScan<int64_t> scan_;
  Storage<double> distances_;
  Storage<int64_t> totals_, running_;
  std::vector<Point> points_;
  std::vector<int64_t> drawn_blocks_;
  std::vector<Draw> draws_;
  PerWorker<Worker> workers_;
};

}  // namespace nearkit::detail
