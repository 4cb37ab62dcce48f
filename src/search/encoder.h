// Turns rows or centers into what the wide screens multiply.
#pragma once

#include "search/frame.h"

namespace nearkit::detail {

/// Encoded rows, and what the kernels need to know about each. For float32 rows only the norms are used.
struct EncodedRows {
  Storage<std::byte> values;
  Storage<float> norms, steps, residuals;
  Storage<float> lengths;    // Of the integers. For centers only.
  Storage<int32_t> offsets;  // The dot products of the integers with the rows' zero. For centers only.

  void reserve(int64_t rows, int64_t row_bytes) {
    values.reserve(rows * row_bytes, std::byte{0});
    reserve_terms(rows);
  }
  void reserve_terms(int64_t rows) {
    norms.reserve(rows);
    steps.reserve(rows);
    residuals.reserve(rows);
  }
};

class Encoder {
 public:
  struct Scratch {
    RowScratch rows;
    Storage<float> centered, lengths;
    Storage<int32_t> offsets;
  };

  /// `zero` is the 8-bit value that stands for the origin in each column of the rows to be multiplied.
  Encoder(Target target, const Frame& frame, const Rows& rows, std::span<const int32_t> zero);

  /// Encoded rows are padded with zeros to this many columns.
  static int64_t padded_cols(int64_t cols) { return round_up(cols, 16); }

  /// Centers the rows begin + picks[i] into row i of `values`, whose padding is left as it is.
  void to_floats(int64_t begin, Picks picks, float* values, float* norms, Scratch& scratch) const;

  /// Quantises them into the rows of `out` from `at` on. Lengths and offsets are kept if `out` has room.
  void to_bytes(int64_t begin, Picks picks, EncodedRows& out, int64_t at, Scratch& scratch) const;

  /// Only the squared lengths of the centered rows.
  void to_norms(int64_t begin, Picks picks, float* norms, Scratch& scratch) const;

 private:
  template <class F>
  void for_each_tile(int64_t begin, Picks picks, Scratch& scratch, const F& f) const;
  void center(const Array& tile, float* values, float* norms) const;

  const Frame& frame_;
  const Rows& rows_;
  std::span<const int32_t> zero_;
  int64_t padded_, tile_rows_;
  Kernel center_, quantize_;
};

}  // namespace nearkit::detail
