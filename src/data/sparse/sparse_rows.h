// A caller's sparse rows, checked. Adding a zero changes no sum, so the work that matters skips them and keeps its
// bits.
#pragma once

#include "data/dataset.h"
#include "nearkit/sparse.h"

namespace nearkit::detail {

class SparseRows {
 public:
  /// Throws unless the offsets and the columns describe rows. It does not look at the values.
  SparseRows(Context& context, const SparseView& view);

  /// The same rows divided by these lengths, which must outlive the result.
  [[nodiscard]] SparseRows divided_by(const double* lengths) const;

  /// These of the rows, for read() and write_out(). The list must outlive the result.
  [[nodiscard]] SparseRows picked(std::span<const int64_t> rows) const;
  [[nodiscard]] bool is_picked() const { return picks_ != nullptr; }

  /// The shape and the caller's type, as a view without a pointer.
  [[nodiscard]] MatrixView outline() const { return {nullptr, values_.view().type(), rows_, cols_, 0, 0}; }
  /// float32 or float64.
  [[nodiscard]] ElementType type() const { return lengths_ != nullptr ? ElementType::float64 : values_.type(); }
  [[nodiscard]] int64_t entries() const { return entries_; }
  /// The entries of all the rows, as one column.
  [[nodiscard]] const Rows& values() const { return values_; }
  /// The row and the column of one of those.
  [[nodiscard]] std::pair<int64_t, int64_t> place_of(int64_t entry) const;

  struct Row {
    Indices columns;
    const void* values;
  };
  /// With its values as float64 or as type(). Valid until the scratch is used again.
  Row read(int64_t row, ElementType as, RowScratch& scratch) const {
    if (picks_ != nullptr) row = picks_[row];
    const int64_t first = offset(row), count = offset(row + 1) - first;
    if (plain_columns_ == nullptr || lengths_ != nullptr || as != values_.type() || !values_.in_place()) {
      return convert(row, first, count, as, scratch);
    }
    return {Indices(plain_columns_ + first, count), row_range(values_.view(), first, count).data()};
  }

  /// Calls f(T()), where T is the C++ type of type().
  void with_type(const auto& f) const { type() == ElementType::float32 ? f(0.0F) : f(0.0); }

  /// Writes the rows begin + picks[i], or without picks consecutive ones, with their zeros. `out` is dense.
  // It is virtual so that a program without sparse rows need not link it.
  virtual void write_out(int64_t begin, Indices picks, const Array& out) const;

  SparseRows(const SparseRows&) = default;
  SparseRows& operator=(const SparseRows&) = default;
  virtual ~SparseRows() = default;

 private:
  void check_rows(const Block& block, Storage<int64_t>& scratch) const;
  [[nodiscard]] int64_t offset(int64_t row) const {
    return plain_offsets_ != nullptr ? plain_offsets_[row] : converted_offset(row);
  }
  [[nodiscard]] int64_t converted_offset(int64_t row) const;
  Row convert(int64_t row, int64_t first, int64_t count, ElementType as, RowScratch& scratch) const;

  MatrixView offsets_, columns_;
  const int32_t *plain_offsets_, *plain_columns_;  // The same where they are int32 without gaps, or else null.
  Rows values_;
  int64_t rows_, cols_, entries_ = values_.count();
  const int64_t* picks_ = nullptr;
  const double* lengths_ = nullptr;
};

/// As make_dataset(), with what the dataset refers to.
class SparseDataset {
 public:
  SparseDataset(Context& context, const SparseView& view, Metric metric, const VectorView& weights);
  SparseDataset(const SparseDataset&) = delete;
  SparseDataset& operator=(const SparseDataset&) = delete;

  [[nodiscard]] Dataset& dataset() { return dataset_; }

 private:
  Range check_values(Context& context) const;
  Range measure_lengths(Context& context);

  SparseRows raw_;
  Storage<double> lengths_;
  SparseRows points_;
  Dataset dataset_;
};

/// As valid_dataset(). The rows must outlive it.
Dataset valid_dataset(Context& context, const SparseRows& rows, const VectorView& weights);

/// Runs job(context), which returns a result, on the host whatever the target, and completes that result.
auto run_on_host(Context& outer, const auto& job) {
  Context context(outer,
                  {.threads = outer.workers(), .memory = outer.memory_limit(), .host_only = true, .reports = true});
  auto result = job(context);
  for (std::string& warning : result.warnings) outer.warn(std::move(warning));
  if (outer.on_gpu()) outer.warn("sparse rows are worked on by the CPU");
  result = outer.finish(std::move(result));
  if (outer.on_gpu()) result.target = outer.target().name();
  return result;
}

}  // namespace nearkit::detail
