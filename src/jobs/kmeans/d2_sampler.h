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

  /// The integer nearest to distance * weight * scale, exactly as the seed_update kernel computes it.
  [[nodiscard]] int64_t sampling_weight(double distance, double weight) const {
    return std::bit_cast<int64_t>(distance * weight * scale_ + 0x1p52) - std::bit_cast<int64_t>(0x1p52);
  }

  /// Chooses the scale that makes the heaviest row as heavy as the sums have room for, and adds up the rows.
  void recount();
  void recount_at(double scale);

  /// Takes each block's total, at the present scale.
  void set_totals(std::span<const int64_t> totals);

  [[nodiscard]] std::span<const int64_t> block_totals() const { return {totals_.data(), static_cast<size_t>(blocks_)}; }
  /// Of this rank, and of all.
  [[nodiscard]] int64_t own_total() const { return blocks_ > 0 ? running_[blocks_ - 1] : 0; }
  [[nodiscard]] int64_t total() const { return total_; }

  /// Whether the distances have shrunk so far that rounding their sampling weights blurs them.
  [[nodiscard]] bool needs_rescaling() const { return total() >> 16 < dataset_.total_rows; }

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
  int64_t total_ = 0, before_ = 0;  // The total of all ranks, and of the lower ones.
  int64_t scanned_block_ = -1;      // The block of row_running_, until the totals change.
  BlockScan<int64_t> scan_;
  Storage<double> distances_;
  Storage<int64_t> totals_, running_, row_weights_, row_running_;
  PerWorker<Storage<double>> weights_;
};

}  // namespace nearkit::detail
