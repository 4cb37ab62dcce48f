// Rows of few columns, sorted by place into the leaves of a k-d tree. The splits come from a sample, so one pass sorts
// all the rows, and leaves differ in size. Node 1 is the root, and node i has the children 2 i and 2 i + 1.
#pragma once

#include "data/dataset.h"
#include "tree/box.h"

namespace nearkit::detail {

/// The smallest box around some rows. Unused columns are 0.
using RowBox = Box<kMostBoxCols>;

class Boxes {
 public:
  /// Null where the rows have too many columns or memory is short, and, unless `forced`, where sorting would not pay in
  /// so many passes against k centers.
  static std::unique_ptr<Boxes> sort(Context& context, const Dataset& dataset, int64_t k, int passes, bool forced);

  /// The rows in their new order. kRowPadding more can be read.
  [[nodiscard]] const Dataset& dataset() const { return *dataset_; }

  /// The first leaf is the node of this number.
  [[nodiscard]] int32_t leaves() const { return leaves_; }
  [[nodiscard]] const RowBox& box(int32_t node) const { return boxes_[node]; }
  /// The node's rows are those from first up to second.
  [[nodiscard]] std::pair<int32_t, int32_t> rows_of(int32_t node) const {
    const int below = std::countl_zero(static_cast<uint32_t>(node)) - std::countl_zero(static_cast<uint32_t>(leaves_));
    return {starts_[(node << below) - leaves_], starts_[((node + 1) << below) - leaves_]};
  }

  /// Where each row of the first order went.
  [[nodiscard]] const int32_t* places() const { return places_.data(); }

  /// Labels in the rows' first order, from labels in the new one.
  void unsort(Context& context, const int32_t* labels, int32_t* out) const;

 private:
  void sort_rows(Context& context, const Rows& rows);
  void sort_weights(Context& context, const Dataset& given);

  int32_t leaves_ = 1;
  Storage<int32_t> places_;
  std::vector<int32_t> starts_;
  Storage<RowBox> boxes_;
  Storage<std::byte> rows_;
  Storage<double> weights_;
  Storage<int32_t> times_;
  std::optional<Dataset> dataset_;
};

}  // namespace nearkit::detail
