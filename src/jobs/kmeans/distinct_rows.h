// Collapses repeated rows into one row and a count, as pays for the pixels of a picture.
//
// Each part of rows is collapsed by itself. A value that several parts hold stays once in each, which costs
// a little time and nothing else. Rows keep the order of their first appearance, so ties fall as they would have.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "data/sparse/sparse_repeats.h"

namespace nearkit::detail {

class DistinctRows {
 public:
  /// Null where the rows are too long or have weights, and, unless `forced`, where too few repeat to pay
  /// in a fit with k centers.
  static std::unique_ptr<DistinctRows> find(Context& context, const Dataset& dataset, int64_t k, bool forced);

  [[nodiscard]] const Dataset& dataset() const { return sparse_ ? sparse_->dataset() : *dataset_; }
  /// Null for dense rows.
  [[nodiscard]] const SparseRepeats* sparse() const { return sparse_.get(); }

  /// The labels of the original rows, from those of the distinct ones.
  std::vector<int32_t> expand(Context& context, const int32_t* labels) const;

 private:
  std::unique_ptr<SparseRepeats> sparse_;  // In place of all the rest.
  int part_rows_ = 0;
  int64_t original_rows_ = 0;
  Storage<int32_t> ids_;        // Each original row's place among its part's distinct rows.
  std::vector<int64_t> first_;  // Where each part's distinct rows begin.
  Storage<std::byte> rows_;
  Storage<int32_t> times_;
  std::optional<Dataset> dataset_;
};

}  // namespace nearkit::detail
