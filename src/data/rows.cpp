#include "data/rows.h"

#include <cstring>

#include "data/convert.h"
#include "data/sparse/sparse_rows.h"

namespace nearkit::detail {
namespace {

constexpr int64_t kTileBytes = 128 << 10;

int rows_in_tile(int64_t row_bytes) {
  return static_cast<int>(std::clamp<int64_t>(kTileBytes / std::max<int64_t>(row_bytes, 1), 1, kMaxBlockRows));
}

bool readable_in_place(const MatrixView& view, ElementType type) {
  const int64_t size = element_size(type), stride = view.row_stride_bytes();
  return view.type() == type && (view.col_stride_bytes() == size || view.cols() == 1) &&
         reinterpret_cast<uintptr_t>(view.data()) % size == 0 && stride % size == 0 && stride >= view.cols() * size &&
         stride / size <= INT32_MAX;
}

/// Kernels count strides in elements, and in 32 bits.
bool suits_a_kernel(const MatrixView& view) {
  const int64_t size = element_size(view.type());
  const auto suits = [&](int64_t stride) { return stride % size == 0 && std::abs(stride / size) <= INT32_MAX; };
  return reinterpret_cast<uintptr_t>(view.data()) % size == 0 && suits(view.row_stride_bytes()) &&
         suits(view.col_stride_bytes());
}

/// Copies short rows as kCopied each, which needs no call and no loop. What is copied too much is overwritten by
/// the next row, or lands in the room behind the last.
template <size_t kCopied>
void gather_short(const std::byte* in, Indices picks, int64_t row_bytes, std::byte* out) {
  for (const int32_t pick : picks) {
    std::memcpy(out, in + pick * row_bytes, kCopied);
    out += row_bytes;
  }
}

}  // namespace

Rows::Rows(const MatrixView& view) : Rows(view, compute_type(view.type())) {}

Rows::Rows(const MatrixView& view, ElementType type)
    : view_(view),
      type_(type),
      in_place_(readable_in_place(view, type)),
      tile_rows_(rows_in_tile(view.cols() * element_size(type))) {}

Rows::Rows(const SparseRows& sparse)
    : view_(sparse.outline()),
      type_(sparse.type()),
      in_place_(false),
      tile_rows_(rows_in_tile(cols() * element_size(type_))),
      stored_cols_(sparse.entries() / count() + 1),
      sparse_(&sparse) {}

Rows Rows::on(Target target) const {
  Rows rows = *this;
  if (!in_place_ && type_ == compute_type(view_.type()) && suits_a_kernel(view_) &&
      Kernel<kernels::ConvertRows>::exists(target, view_.type())) {
    rows.convert_.emplace(target, view_.type());
  }
  return rows;
}

/// Without picks, it takes consecutive rows.
void Rows::convert(int64_t begin, Indices picks, const Array& out) const {
  if (sparse_ != nullptr) return sparse_->write_out(begin, picks, out);
  if (!convert_) {
    void* room = const_cast<void*>(out.data);
    return picks.empty() ? convert_rows(view_, begin, out.rows(), type_, room)
                         : convert_rows(view_, begin, picks, type_, room);
  }
  const int64_t size = element_size(view_.type()), count = picks.empty() ? out.rows() : std::ranges::max(picks) + 1;
  Array rows(row_range(view_, begin, count).data(), view_.type(),
             {{cols(), view_.col_stride_bytes() / size}, {count, view_.row_stride_bytes() / size}});
  Array values = out;
  // Rows without gaps are one long row, which has no remainder to speak of.
  if (picks.empty() && rows.dims[0].stride == 1 && rows.dims[1].stride == cols() && count * cols() <= INT32_MAX) {
    rows.dims = values.dims = {{{count * cols()}, {1}}};
  }
  (*convert_)(
      {.rows = rows, .index = picks.empty() ? zeros(1) : picks, .listed = picks.empty() ? 0 : 1, .values = values});
}

Rows Rows::unit(Target target) const {
  Rows rows = type_ >= ElementType::float32 ? *this : Rows(view_, ElementType::float32);
  rows.unit_.emplace(target, rows.type_);
  rows.tile_rows_ = rows_in_tile(cols() * element_size(ElementType::float64));
  return rows;
}

Array Rows::dense_room(int64_t count, RowScratch& scratch) const {
  return {scratch.converted.reserve(count * cols() * element_size(type_) + 64), type_, {{cols()}, {count, cols()}}};
}

Array Rows::finish(const Array& rows, RowScratch& scratch) const {
  if (!unit_) return rows;
  const Array unit = Array::matrix(scratch.unit.reserve(rows.rows() * cols() + 8), rows.rows(), cols());
  (*unit_)({.rows = rows, .unit = unit, .lengths = std::span(scratch.lengths.reserve(rows.rows()), rows.rows())});
  return unit;
}

Array Rows::read(int64_t begin, int64_t count, RowScratch& scratch) const {
  if (!in_place_) return copy(begin, count, scratch);
  const int64_t stride = view_.row_stride_bytes();
  const void* first = static_cast<const std::byte*>(view_.data()) + begin * stride;
  return finish({first, type_, {{cols()}, {count, stride / element_size(type_)}}}, scratch);
}

Array Rows::copy(int64_t begin, int64_t count, RowScratch& scratch) const {
  const Array rows = dense_room(count, scratch);
  convert(begin, {}, rows);
  return finish(rows, scratch);
}

Array Rows::gather(int64_t begin, Indices picks, RowScratch& scratch) const {
  if (std::ranges::adjacent_find(picks, [](int32_t a, int32_t b) { return a + 1 != b; }) == picks.end()) {
    return read(begin + picks[0], std::ssize(picks), scratch);
  }
  const Array rows = dense_room(std::ssize(picks), scratch);
  const int64_t row_bytes = cols() * element_size(type_);
  // The short copy reads up to 64 bytes from the start of a row, so it stays clear of the last rows.
  if (in_place_ && row_bytes <= 64 && view_.row_stride_bytes() == row_bytes &&
      begin + *std::ranges::max_element(picks) + 64 <= count()) {
    const auto copy_rows = row_bytes <= 16 ? gather_short<16> : row_bytes <= 32 ? gather_short<32> : gather_short<64>;
    copy_rows(static_cast<const std::byte*>(view_.data()) + begin * row_bytes, picks, row_bytes,
              scratch.converted.data());
  } else {
    convert(begin, picks, rows);
  }
  return finish(rows, scratch);
}

void Rows::prefetch(int64_t begin, int64_t count) const {
  const int64_t stride = view_.row_stride_bytes();
  if (stride != cols() * element_size(view_.type())) return;
  const auto* bytes = static_cast<const std::byte*>(view_.data());
  for (int64_t at = begin * stride, end = std::min(begin + count, this->count()) * stride; at < end; at += 64) {
    __builtin_prefetch(bytes + at, 0, 2);
  }
}

void Rows::fetch(int64_t row, double* out, RowScratch& scratch) const {
  if (sparse_ != nullptr) return sparse_->write_out(row, {}, Array::matrix(out, 1, cols()));
  if (!unit_) return convert_rows(view_, row, 1, ElementType::float64, out);
  std::copy_n(static_cast<const double*>(read(row, 1, scratch).data), cols(), out);
}

}  // namespace nearkit::detail
