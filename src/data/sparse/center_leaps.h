// The l2 distances from many sparse rows to one center that is not sparse.
//
// Between two entries of a row, a partial sum only adds the center's squares. While it keeps its exponent, each of
// those raises its bits by a fixed integer, so a table of running totals takes it to the next entry in one leap.
// docs/internals/proofs.md has the argument.
#pragma once

#include <array>
#include <deque>

#include "data/sparse/sparse_rows.h"

namespace nearkit::detail {

class CenterLeaps {
 public:
  /// The center is wide, and must outlive the distances.
  void set_center(const double* center, int64_t cols);

  /// The row's values are float64.
  double distance(const SparseRows::Row& row);

 private:
  static constexpr int kSums = 8, kExponents = 2048;

  double add_squares(double sum, int32_t from, int32_t to);
  double add_squares_with_stops(double sum, int32_t from, int32_t to);
  void make_table(uint64_t exponent);

  // The center's columns that are not zero close ranks within their partial sum. Sum s has the places s, s + 8 and so
  // on.
  const double* center_ = nullptr;
  int32_t width_ = 0;
  Storage<int32_t> places_;  // Of each column, or of the next one in its sum that has a place.
  Storage<double> squares_;  // At each place.
  Storage<double> leading_;  // The partial sum before each place, for a row of zeros.
  Storage<uint64_t> stops_;  // The table of an exponent that has none yet. Every square is a stop.
  std::deque<Storage<uint64_t>> rooms_;
  int64_t made_ = 0;  // The rooms that hold a table of this center.
  std::array<const uint64_t*, kExponents> tables_;
  std::array<int64_t, kExponents> walked_;  // The squares that were added one by one, for want of a table.
};

}  // namespace nearkit::detail
