// Draws a row with a probability in proportion to its weight times its distance to the nearest seed.
//
// Each row holds a whole number of tickets, so the sums are exact and a draw does not depend on how the rows are
// cut into blocks.
#pragma once

#include <bit>
#include <functional>

#include "data/dataset.h"
#include "sums/scanner.h"

namespace nearkit::detail {

class Lottery {
 public:
  Lottery(Context& context, const Dataset& dataset, int block_rows);

  /// Each row's distance, padded with zeros to a multiple of kRowPadding. After a change, recount or set_totals.
  [[nodiscard]] double* distances() const { return distances_.data(); }
  void fill(double distance);

  [[nodiscard]] int block_rows() const { return block_rows_; }
  [[nodiscard]] int64_t blocks() const { return blocks_; }
  [[nodiscard]] double scale() const { return scale_; }

  /// The integer nearest to distance * weight * scale, exactly as the seed_update kernel computes it.
  [[nodiscard]] int64_t tickets(double distance, double weight) const {
    return std::bit_cast<int64_t>(distance * weight * scale_ + 0x1p52) - std::bit_cast<int64_t>(0x1p52);
  }

  /// Chooses the scale that gives the heaviest row as many tickets as the sums have room for, and counts them.
  void recount();

  /// Takes each block's tickets, at the present scale.
  void set_totals(std::span<const int64_t> totals);

  [[nodiscard]] int64_t block_total(int64_t block) const { return totals_[block]; }
  [[nodiscard]] int64_t total() const { return running_[blocks_ - 1]; }

  /// Whether the distances have shrunk so far that the rows have too few tickets to tell them apart.
  [[nodiscard]] bool worn() const { return total() >> 16 < dataset_.rows(); }

  /// The tickets of one row, after `refresh` has been called on its block.
  int64_t tickets_of(int64_t row, const std::function<void(const Block&)>& refresh = {});

  /// A row with tickets, of which there must be one. `refresh` is called first on the block that holds it.
  int64_t draw(uint64_t bits, const std::function<void(const Block&)>& refresh = {});

 private:
  Context& context_;
  const Dataset& dataset_;
  int block_rows_;
  int64_t blocks_;
  double scale_ = 0;
  Scanner<int64_t> scanner_;
  Storage<double> distances_;
  Storage<int64_t> totals_, running_, row_tickets_, row_running_;
  PerWorker<Storage<double>> weights_;
};

}  // namespace nearkit::detail
