// D² sampling: draws a row in proportion to its weight times its squared distance to the nearest seed.
//
// That product is scaled and rounded to an integer, the sampling weight, so the sums are exact and a draw does not
// depend on how the rows are cut into blocks, or among ranks. Each rank has a sampler of its own rows, and all make the
// same calls.
#pragma once

#include <bit>
#include <functional>

#include "data/dataset.h"
#include "data/ranks.h"
#include "sums/block_scan.h"

namespace nearkit::detail {

/// The integer nearest to distance * weight * scale, exactly as the kernels compute it.
inline int64_t sampling_weight(double distance, double weight, double scale) {
  return std::bit_cast<int64_t>(distance * weight * scale + 0x1p52) - std::bit_cast<int64_t>(0x1p52);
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
  D2Sampler(Context& context, Ranks& ranks, const Dataset& dataset, int block_rows);

  /// Each row's distance, padded with zeros to a multiple of kRowPadding. After a change, recount or set_totals.
  [[nodiscard]] double* distances() const { return distances_.data(); }
  void fill(double distance);

  [[nodiscard]] int64_t rows() const { return dataset_.rows(); }
  [[nodiscard]] int block_rows() const { return block_rows_; }
  [[nodiscard]] int64_t blocks() const { return blocks_; }
  [[nodiscard]] double scale() const { return scale_; }

  [[nodiscard]] int64_t sampling_weight(double distance, double weight) const {
    return detail::sampling_weight(distance, weight, scale_);
  }

  /// Chooses the scale anew, and adds up the rows.
  void recount();
  void recount_at(double scale);

  /// Takes each block's total, at the present scale.
  void set_totals(std::span<const int64_t> totals);

  [[nodiscard]] std::span<const int64_t> block_totals() const { return {totals_.data(), static_cast<size_t>(blocks_)}; }
  /// Of this rank, and of all.
  [[nodiscard]] int64_t own_total() const { return ranks_totals_.own; }
  [[nodiscard]] int64_t total() const { return ranks_totals_.all; }
  [[nodiscard]] bool needs_rescaling() const { return total() < least_sampling_total(dataset_); }

  double weight_of(int64_t row) { return dataset_.weights.gather(row, all_rows(1), weights_[0])[0]; }

  /// A row with a sampling weight, of which there must be one, or -1 if it is another rank's. `refresh` is called first
  /// on the block that holds it, unless the last draw from these totals did that.
  int64_t draw(uint64_t bits, const std::function<void(const Block&)>& refresh = {});

 private:
  void add_up();

  Context& context_;
  Ranks& ranks_;
  const Dataset& dataset_;
  int block_rows_;
  int64_t blocks_;
  double scale_ = 0;
  SamplingTotals ranks_totals_;
  int64_t scanned_block_ = -1;  // The block of row_running_, until the totals change.
  BlockScan<int64_t> scan_;
  Storage<double> distances_;
  Storage<int64_t> totals_, running_, row_weights_, row_running_;
  PerWorker<Storage<double>> weights_;
};

}  // namespace nearkit::detail
