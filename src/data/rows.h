// A caller's matrix as the kernels read it: in place where they can, and converted a tile at a time otherwise.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <optional>

#include "data/lists.h"
#include "kernels/distances.h"
#include "kernels/prepare.h"
#include "runtime/storage.h"

namespace nearkit::detail {

/// A shorter row has no direction: its squares underflow, and the cosine formula loses its precision.
constexpr double kLeastLength = 0x1p-480;

inline MatrixView row_range(const MatrixView& data, int64_t first, int64_t count) {
  const void* start = static_cast<const std::byte*>(data.data()) + first * data.row_stride_bytes();
  return {start, data.type(), count, data.cols(), data.row_stride_bytes(), data.col_stride_bytes()};
}

/// Rows that follow each other without gaps.
inline MatrixView dense_view(const void* data, ElementType type, int64_t rows, int64_t cols) {
  return {data, type, rows, cols, cols * element_size(type), element_size(type)};
}

class SparseRows;

/// One thread's room for a tile. An Array from Rows is valid until its scratch is used again.
struct RowScratch {
  Storage<std::byte> converted;
  Storage<double> unit, lengths;
  Storage<std::byte> entries;  // Of a sparse row.
  Storage<int64_t> columns;
};

class Rows {
 public:
  /// In the narrowest compute type.
  explicit Rows(const MatrixView& view);
  /// In a compute type that holds the values, or in int64.
  Rows(const MatrixView& view, ElementType type);
  /// They must outlive this. A tile is written out with its zeros, and view() has only their shape and type.
  explicit Rows(const SparseRows& sparse);

  /// The same rows, converted by this target's kernel where it has one for them. Otherwise a plain loop does that.
  [[nodiscard]] Rows on(Target target) const;

  /// The same rows divided by their lengths, in float64. The lengths of a tile are left in its scratch.
  [[nodiscard]] Rows unit(Target target) const;

  [[nodiscard]] const MatrixView& view() const { return view_; }
  /// Null for dense rows.
  [[nodiscard]] const SparseRows* sparse() const { return sparse_; }
  /// The values that are stored for a row, on average.
  [[nodiscard]] int64_t stored_cols() const { return stored_cols_; }
  [[nodiscard]] int64_t count() const { return view_.rows(); }
  [[nodiscard]] int64_t cols() const { return view_.cols(); }
  [[nodiscard]] ElementType type() const { return unit_ ? ElementType::float64 : type_; }
  [[nodiscard]] bool in_place() const { return in_place_ && !unit_; }

  /// Whether neighbours in a column lie closer than those in a row. Never so for unit rows, which are read whole.
  [[nodiscard]] bool column_major() const {
    return !unit_ && cols() > 1 && std::abs(view_.row_stride_bytes()) < std::abs(view_.col_stride_bytes());
  }

  /// As many rows as make a tile that stays in cache.
  [[nodiscard]] int tile_rows() const { return tile_rows_; }

  /// Consecutive rows, in place if possible.
  Array read(int64_t begin, int64_t count, RowScratch& scratch) const;
  /// A dense copy of consecutive rows. It is safe to read 64 bytes past its end.
  Array copy(int64_t begin, int64_t count, RowScratch& scratch) const;
  /// The same into the caller's room, for rows that are not unit rows.
  void copy_to(int64_t begin, int64_t count, void* out) const {
    convert(begin, {}, {out, type_, {{cols()}, {count, cols()}}});
  }

  void copy_to(int64_t begin, Indices picks, void* out) const {
    convert(begin, picks, {out, type_, {{cols()}, {std::ssize(picks), cols()}}});
  }

  /// The rows begin + picks[i], in that order. There is at least one.
  Array gather(int64_t begin, Indices picks, RowScratch& scratch) const;
  /// Starts to bring consecutive rows into cache, so that they arrive while other rows are worked on.
  void prefetch(int64_t begin, int64_t count) const;
  /// One row in float64.
  void fetch(int64_t row, double* out, RowScratch& scratch) const;

  /// For kernels that take an index: calls f(rows, index, first), where rows[index[i]] is row
  /// begin + picks[first + i], until all picks are covered.
  template <class F>
  void visit(int64_t begin, Indices picks, RowScratch& scratch, const F& f) const {
    if (picks.empty()) return;
    if (in_place()) return f(read(begin, std::min<int64_t>(count() - begin, INT32_MAX), scratch), picks, size_t{0});
    for (size_t first = 0; first < picks.size(); first += tile_rows_) {
      const Indices part = picks.subspan(first, std::min<size_t>(tile_rows_, picks.size() - first));
      f(gather(begin, part, scratch), all_rows(std::ssize(part)), first);
    }
  }

 private:
  Array dense_room(int64_t count, RowScratch& scratch) const;
  Array finish(const Array& rows, RowScratch& scratch) const;
  void convert(int64_t begin, Indices picks, const Array& out) const;

  MatrixView view_;
  ElementType type_;
  bool in_place_;
  int tile_rows_;
  int64_t stored_cols_ = view_.cols();
  const SparseRows* sparse_ = nullptr;
  std::optional<Kernel<kernels::ConvertRows>> convert_;
  std::optional<Kernel<kernels::UnitRows>> unit_;
};

}  // namespace nearkit::detail
