// Turns rows or centers into what the wide screens multiply.
#pragma once

#include "kernels/panels.h"
#include "search/frame.h"

namespace nearkit::detail {

class Encoder {
 public:
  struct Scratch {
    RowScratch rows;
    Storage<float> centered, lengths;
    Storage<int32_t> offsets;
  };

  /// `zero` is the 8-bit value that stands for the origin in each padded column of the rows to be multiplied. None
  /// means 128. Unless `cols` is 0, only so many of the columns are encoded.
  Encoder(Target target, const Frame& frame, const Rows& rows, Indices zero = {}, int64_t cols = 0);

  /// Centers the rows begin + picks[i], and for uint8 quantises them, into the rows of `out` from `at` on. The padding
  /// of float32 rows is left as it is. Lengths and offsets are kept if `out` has room.
  void encode(ElementType type, int64_t begin, Indices picks, EncodedRows& out, int64_t at, Scratch& scratch) const;

  /// Fills the panels behind `packed` earlier rows, on all threads, with `count` rows: those from `begin` on, or the
  /// ones that `order` lists.
  void pack(Context& context, int64_t begin, int64_t count, Indices order, Panels& panels, int64_t packed = 0) const;

  /// Only the squared lengths of the centered rows.
  void to_norms(int64_t begin, Indices picks, float* norms, Scratch& scratch) const;

 private:
  template <class F>
  void for_each_tile(int64_t begin, Indices picks, Scratch& scratch, const F& f) const;
  void center(const Array& tile, float* values, float* norms) const;

  const Frame& frame_;
  const Rows& rows_;
  int64_t cols_, padded_, tile_rows_;
  Vector<int32_t> zero_;
  Kernel<kernels::CenterRows> center_;
  Kernel<kernels::QuantizeRows> quantize_;
};

}  // namespace nearkit::detail
