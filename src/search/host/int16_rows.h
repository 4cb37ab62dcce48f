// Rows or centers as steps times 16-bit integers, two of which share an int32. generators/algorithms/int16.h has the
// form.
#pragma once

#include "search/frame.h"

namespace nearkit::detail {

class Int16Rows {
 public:
  /// Narrow rows are best kept transposed, as the screen reads them. Wide ones would then be too costly to pick from.
  enum class Layout { row_major, transposed };

  struct Scratch {
    RowScratch rows;
    Storage<float> centered, norms;
  };

  /// Only makes room. More rows follow these, to fill any tile.
  Int16Rows(Target target, const Frame& frame, const Rows& rows, Layout layout);

  /// Encodes all of them row-major on all threads, in the given order if there is one.
  Int16Rows(Context& context, const Frame& frame, const Rows& rows, Indices order = {});

  /// Threads may encode different blocks at once, if those start at multiples of kRowPadding.
  void encode(const Block& block, Scratch& scratch) const;

  static int64_t bytes(int64_t rows, int64_t cols, Layout layout) {
    return padded_rows(rows) * (stored_pairs(cols, layout) * kBytes<int32_t> + kBytes<float>);
  }

  /// A vector's length is this many of its steps.
  static constexpr float kLevels = 32700;

  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] Layout layout() const { return layout_; }

  /// `count` rows from `first` on, as (pair of columns, row).
  [[nodiscard]] Array pairs(int64_t first, int64_t count) const;
  /// The same as int16. Row-major ones come as (col, row), and transposed ones as the screen's columns.
  [[nodiscard]] Array integers(int64_t first, int64_t count) const;
  [[nodiscard]] std::span<float> steps(int64_t first, int64_t count) const {
    return {&steps_[first], static_cast<size_t>(count)};
  }

 private:
  /// One cache line more than whole tiles, so that transposed columns do not share cache sets.
  static int64_t padded_rows(int64_t rows) { return round_up(rows, kRowPadding) + 16; }
  static int64_t stored_pairs(int64_t cols, Layout layout) {
    return layout == Layout::row_major ? round_up(cols, 16) / 2 : ceil_div(cols, 2);
  }

  void encode_row_major(const Array& rows, int64_t at, Scratch& scratch) const;
  void encode_transposed(const Block& block, Scratch& scratch) const;

  Target target_;
  const Frame& frame_;
  Rows rows_;
  Layout layout_;
  int64_t count_, padded_, pairs_;
  Storage<int32_t> values_;
  Storage<float> steps_;
};

}  // namespace nearkit::detail
