// Draws a row with a probability in proportion to its weight times its distance to the nearest seed.
//
// Each row holds a whole number of tickets, so the sums are exact and a draw does not depend on how the rows are
// cut into blocks, or among ranks. Each rank has a lottery of its own rows, and all make the same calls.
#pragma once

#include <bit>
#include <functional>

#include "data/dataset.h"
#include "kmeans/ranks.h"
#include "sums/scanner.h"

namespace nearkit::detail {

class Lottery {
 public:
  Lottery(Context& context, Ranks& ranks, const Dataset& dataset, int block_rows);

  /// Each row's distance, padded with zeros to a multiple of kRowPadding. After a change, recount or set_totals.
  [[nodiscard]] double* distances() const { return distances_.data(); }
  void fill(double distance);

  [[nodiscard]] int64_t rows() const { return dataset_.rows(); }
  [[nodiscard]] int block_rows() const { return block_rows_; }
  [[nodiscard]] int64_t blocks() const { return blocks_; }
  [[nodiscard]] double scale() const { return scale_; }

  /// The integer nearest to distance * weight * scale, exactly as the seed_update kernel computes it.
  [[nodiscard]] int64_t tickets(double distance, double weight) const {
    return std::bit_cast<int64_t>(distance * weight * scale_ + 0x1p52) - std::bit_cast<int64_t>(0x1p52);
  }

  /// Chooses the scale that gives the heaviest row as many tickets as the sums have room for, and counts them.
  void recount();
  void recount_at(double scale);

  /// Takes each block's tickets, at the present scale.
  void set_totals(std::span<const int64_t> totals);

  [[nodiscard]] std::span<const int64_t> block_totals() const { return {totals_.data(), static_cast<size_t>(blocks_)}; }
  /// Of this rank, and of all.
  [[nodiscard]] int64_t own_total() const { return blocks_ > 0 ? running_[blocks_ - 1] : 0; }
  [[nodiscard]] int64_t total() const { return total_; }

  /// Whether the distances have shrunk so far that the rows have too few tickets to tell them apart.
  [[nodiscard]] bool worn() const { return total() >> 16 < dataset_.total_rows; }

  double weight_of(int64_t row) { return dataset_.weights.gather(row, all_rows(1), weights_[0])[0]; }

  /// A row with tickets, of which there must be one, or -1 if it is another rank's. `refresh` is called first on the
  /// block that holds it.
  int64_t draw(uint64_t bits, const std::function<void(const Block&)>& refresh = {});

 private:
  void add_up();

  Context& context_;
  Ranks& ranks_;
  const Dataset& dataset_;
  int block_rows_;
  int64_t blocks_;
  double scale_ = 0;
  int64_t total_ = 0, before_ = 0;  // The tickets of all ranks, and of the lower ones.
  Scanner<int64_t> scanner_;
  Storage<double> distances_;
  Storage<int64_t> totals_, running_, row_tickets_, row_running_;
  PerWorker<Storage<double>> weights_;
};

}  // namespace nearkit::detail
