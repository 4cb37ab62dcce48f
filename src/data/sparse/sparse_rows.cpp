#include "data/sparse/sparse_rows.h"

#include <cstring>

#include "data/checks.h"
#include "data/convert.h"
#include "data/ordered_sum.h"

namespace nearkit::detail {
namespace {

constexpr int kBlockRows = 256;

void check_whole_numbers(std::string_view name, const VectorView& vector) {
  if (vector.size() == 0) return;
  check_shape(name, vector.column());
  if (!is_integer(vector.column().type())) refuse(name, "they must be integers");
}

Rows checked_values(const VectorView& values) {
  if (values.size() != 0) check_shape("values", values.column());
  return {values.column(), std::max(compute_type(values.column().type()), ElementType::float32)};
}

const int32_t* plain_integers(const MatrixView& view) {
  const bool plain = view.type() == ElementType::int32 && view.row_stride_bytes() == sizeof(int32_t) &&
                     reinterpret_cast<uintptr_t>(view.data()) % sizeof(int32_t) == 0;
  return plain ? static_cast<const int32_t*>(view.data()) : nullptr;
}

template <class T>
void check_columns(int64_t row, std::span<const T> columns, int64_t cols) {
  for (int64_t last = -1; const int64_t col : columns) {
    if (col < 0 || col >= cols) refuse({"data", row}, "has the column ", col, ", but there are ", cols);
    if (col <= last) refuse({"data", row}, "has the column ", col, " after ", last, ", but they must rise");
    last = col;
  }
}

/// Whether check_rows would pass these rows. It takes all their entries in one loop: a column may only be below its
/// predecessor where a row begins.
bool are_sound(std::span<const int32_t> offsets, Indices columns, int64_t cols) {
  const int32_t first = offsets.front(), end = offsets.back();
  int32_t faults = 0;
  for (size_t row = 1; row < offsets.size(); ++row) faults |= static_cast<int32_t>(offsets[row] < offsets[row - 1]);
  if (faults != 0 || first < 0 || end > std::ssize(columns)) return false;
  const auto last = static_cast<int32_t>(std::min<int64_t>(cols - 1, INT32_MAX));
  int32_t falls = 0;
  // A column out of range sets the sign.
  for (int32_t i = first; i < end; ++i)
    faults |= columns[i] | static_cast<int32_t>(static_cast<uint32_t>(last) - columns[i]);
  for (int64_t i = int64_t{first} + 1; i < end; ++i) falls += static_cast<int32_t>(columns[i] <= columns[i - 1]);
  for (size_t row = 1; row + 1 < offsets.size(); ++row) {
    const int32_t at = offsets[row];
    if (at > offsets[row - 1] && at < end) falls -= static_cast<int32_t>(columns[at] <= columns[at - 1]);
  }
  return faults >= 0 && falls == 0;
}

Range range_of_row(Target target, const SparseRows& rows, int64_t at, RowScratch& scratch) {
  const SparseRows::Row row = rows.read(at, ElementType::float64, scratch);
  if (row.columns.empty()) return {};
  return range_of(target, Array::vector(static_cast<const double*>(row.values), std::ssize(row.columns)));
}

}  // namespace

SparseRows::SparseRows(Context& context, const SparseView& view)
    : offsets_(view.offsets.column()),
      columns_(view.columns.column()),
      plain_offsets_(plain_integers(offsets_)),
      plain_columns_(plain_integers(columns_)),
      values_(checked_values(view.values)),
      rows_(std::max<int64_t>(view.offsets.size() - 1, 0)),
      cols_(view.cols) {
  check_shape("data", {this, ElementType::uint8, rows_, cols_, 0, 0});
  for (const VectorView& part : {view.offsets, view.columns, view.values}) {
    check_host_memory(context, "data", part.column().data());
  }
  check_whole_numbers("offsets", view.offsets);
  check_whole_numbers("columns", view.columns);
  if (columns_.rows() != entries()) refuse("columns", "there are ", columns_.rows(), " for ", entries(), " values");
  if (offset(0) != 0 || offset(rows_) != entries()) {
    refuse("offsets", "they go from ", offset(0), " to ", offset(rows_),
           ", but must go from 0 to the number of values, ", entries());
  }
  PerWorker<Storage<int64_t>> scratch(context);
  context.for_blocks(rows_, kBlockRows, [&](const Block& block, int worker) { check_rows(block, scratch[worker]); });
}

void SparseRows::check_rows(const Block& block, Storage<int64_t>& scratch) const {
  if (plain_offsets_ != nullptr && plain_columns_ != nullptr &&
      are_sound(Indices(plain_offsets_ + block.begin, block.size + 1), Indices(plain_columns_, entries()), cols_)) {
    return;
  }
  for (int64_t row = block.begin; row < block.begin + block.size; ++row) {
    const int64_t first = offset(row), end = offset(row + 1);
    if (first < 0 || end < first || end > entries())
      refuse({"offsets", row + 1}, "is ", end, ", but they must rise to ", entries());
    const int64_t count = end - first;
    if (count > cols_) refuse({"data", row}, "has ", count, " entries in ", cols_, " columns");
    if (plain_columns_ != nullptr) {
      check_columns(row, Indices(plain_columns_ + first, count), cols_);
    } else if (count > 0) {
      convert_rows(columns_, first, count, ElementType::int64, scratch.reserve(count));
      check_columns(row, std::span<const int64_t>(scratch.data(), count), cols_);
    }
  }
}

SparseRows SparseRows::divided_by(const double* lengths) const {
  SparseRows rows = *this;
  rows.lengths_ = lengths;
  return rows;
}

SparseRows SparseRows::picked(std::span<const int64_t> rows) const {
  SparseRows some = *this;
  some.picks_ = rows.data();
  some.rows_ = std::ssize(rows);
  some.entries_ = 0;
  for (const int64_t row : rows) some.entries_ += offset(row + 1) - offset(row);
  return some;
}

int64_t SparseRows::converted_offset(int64_t row) const {
  int64_t value = 0;
  convert_rows(offsets_, row, 1, ElementType::int64, &value);
  return value;
}

std::pair<int64_t, int64_t> SparseRows::place_of(int64_t entry) const {
  int64_t row = 0, col = 0;
  while (offset(row + 1) <= entry) ++row;
  convert_rows(columns_, entry, 1, ElementType::int64, &col);
  return {row, col};
}

SparseRows::Row SparseRows::convert(int64_t row, int64_t first, int64_t count, ElementType as,
                                    RowScratch& scratch) const {
  const int64_t room = round_up(count + 1, 256);
  std::byte* values = scratch.entries.reserve(room * kBytes<double, int32_t>);
  if (count == 0) return {{}, values};
  auto* narrowed = reinterpret_cast<int32_t*>(values + room * kBytes<double>);
  if (plain_columns_ == nullptr) {
    convert_rows(columns_, first, count, ElementType::int64, scratch.columns.reserve(room));
    std::copy_n(scratch.columns.data(), count, narrowed);
  }
  const Indices columns(plain_columns_ != nullptr ? plain_columns_ + first : narrowed, count);
  convert_rows(values_.view(), first, count, as, values);
  if (lengths_ != nullptr) {
    for (double& value : std::span(reinterpret_cast<double*>(values), count)) value /= lengths_[row];
  }
  return {columns, values};
}

void SparseRows::write_out(int64_t begin, Indices picks, const Array& out) const {
  RowScratch scratch;
  const auto write = [&]<class T>(T* values) {
    std::memset(values, 0, out.rows() * cols_ * sizeof(T));
    for (int64_t i = 0; i < out.rows(); ++i, values += cols_) {
      const Row row = read(begin + (picks.empty() ? i : picks[i]), out.type, scratch);
      for (size_t j = 0; j < row.columns.size(); ++j) values[row.columns[j]] = static_cast<const T*>(row.values)[j];
    }
  };
  void* room = const_cast<void*>(out.data);
  out.type == ElementType::float32 ? write(static_cast<float*>(room)) : write(static_cast<double*>(room));
}

SparseDataset::SparseDataset(Context& context, const SparseView& view, Metric metric, const VectorView& weights)
    : raw_(context, view),
      lengths_(metric == Metric::cosine ? raw_.outline().rows() : 0),
      points_(raw_.divided_by(lengths_.data())),
      dataset_{metric, Rows(raw_), Rows(points_), Weights(context, weights, raw_.outline().rows())} {
  check_center_metric(metric);
  context.require_memory(lengths_.capacity() * kBytes<double>);
  const Range range = check_values(context);
  dataset_.include(metric == Metric::cosine ? measure_lengths(context) : range);
}

Range SparseDataset::check_values(Context& context) const {
  try {
    return raw_.entries() == 0 ? Range{}
                               : detail::check_values(context, "values", raw_.values(), square_limit(dataset_.cols()));
  } catch (const InvalidInput& error) {
    const Fault fault = Fault::of(error);
    if (!fault.place.row) throw;
    const auto [row, col] = raw_.place_of(*fault.place.row);
    refuse({"data", row, col}, fault.cause);
  }
}

/// Returns the range of the unit rows.
Range SparseDataset::measure_lengths(Context& context) {
  return range_of_blocks(context, dataset_.rows(), kBlockRows, [&](const Block& block, RowScratch& scratch) {
    Range range;
    for (int64_t at = block.begin; at < block.begin + block.size; ++at) {
      const SparseRows::Row row = raw_.read(at, ElementType::float64, scratch);
      const auto* values = static_cast<const double*>(row.values);
      OrderedSum squares(true);
      for (size_t i = 0; i < row.columns.size(); ++i) squares.add(row.columns[i], values[i] * values[i]);
      lengths_[at] = std::sqrt(squares.total());
      if (lengths_[at] < kLeastLength) refuse_direction("data", at);
      range.include(range_of_row(context.target(), points_, at, scratch));
    }
    return range;
  });
}

Dataset valid_dataset(Context& context, const SparseRows& rows, const VectorView& weights) {
  const int64_t count = rows.outline().rows();
  Range range;
  RowScratch scratch;
  for (int64_t at = 0; at < count; ++at) range.include(range_of_row(context.target(), rows, at, scratch));
  return {Metric::l2, Rows(rows), Rows(rows), Weights(context, weights), range, range.largest};
}

}  // namespace nearkit::detail
