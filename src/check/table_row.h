// The rows of the kernel table, each with its cases.
#pragma once

#include <string>
#include <vector>

#include "check/recipes.h"
#include "runtime/with_type.h"

namespace nearkit::check {

class TableRow {
 public:
  TableRow(const detail::KernelRows& rows, const detail::KernelRow& row, Recipe (*recipe)())
      : rows_(&rows), row_(&row), recipe_(recipe) {}

  [[nodiscard]] std::string_view kernel() const { return rows_->name; }
  /// "plain" for a row without one. An alternative schedule is appended, as in "plain-12x32".
  [[nodiscard]] std::string variant() const;
  [[nodiscard]] const detail::KernelRow& row() const { return *row_; }
  [[nodiscard]] std::string_view type() const { return detail::type_name(row_->type); }
  [[nodiscard]] std::string_view target() const { return detail::table::targets[row_->target].name; }
  /// kernel/variant/type/target.
  [[nodiscard]] std::string name() const;

  /// Whether this machine can run the target.
  [[nodiscard]] bool available() const;

  /// Whether a job on that target would call this row, as its own or as one that it borrows.
  [[nodiscard]] bool serves(detail::Target job_target) const;

  /// The same row on the device of this target, and not on the preferred one.
  [[nodiscard]] TableRow on(detail::Target job_target) const;

  /// The same case for another compiled row of this kernel, which must outlive the result.
  [[nodiscard]] TableRow with(const detail::KernelRow& other) const { return {*rows_, other, recipe_}; }

  /// At least one.
  [[nodiscard]] std::vector<Shape> typical_shapes() const;

  /// Throws unless the row is available.
  [[nodiscard]] Case make_case(const Inputs& inputs) const;

  /// Checks the shape on every kind of values, both regular and irregular.
  [[nodiscard]] Tally check(const Shape& shape, uint64_t seed) const;

 private:
  const detail::KernelRows* rows_;
  const detail::KernelRow* row_;
  Recipe (*recipe_)();
  detail::Device* device_ = nullptr;
};

/// Every row, in the table's order of kernels.
std::vector<TableRow> table_rows();

}  // namespace nearkit::check
