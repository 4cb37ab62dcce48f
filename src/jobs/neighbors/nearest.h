#pragma once

#include "jobs/neighbors/base.h"
#include "nearkit/nearest.h"
#include "runtime/preparation.h"
#include "tree/point_tree.h"

namespace nearkit::detail {

/// Of the methods, `screen` forces bytes or floats, and differences stands for no screen at all.
NearestResult nearest(const MatrixView& base, const MatrixView& queries, const NearestOptions& options,
                      const Methods& methods);

/// What a SearchIndex holds: its own copy of checked rows, ready to be searched.
class PreparedBase {
 public:
  PreparedBase(Context& context, const Dataset& checked);

  [[nodiscard]] const Dataset& dataset() const { return base_.dataset; }
  [[nodiscard]] NearestResult search(Context& context, const Dataset& queries, int64_t k) const;
  [[nodiscard]] const Base& base() const { return base_; }
  [[nodiscard]] const std::optional<PointTree>& tree() const { return tree_; }
  [[nodiscard]] std::span<const PackedBase> ranges() const { return ranges_; }

 private:
  Storage<std::byte> rows_;
  Base base_;
  std::optional<PointTree> tree_;  // In place of the packed ranges.
  std::vector<PackedBase> ranges_;
};

}  // namespace nearkit::detail

struct nearkit::SearchIndex::State : detail::PreparedBase {
  State(detail::Context& context, const MatrixView& view, Metric metric)
      : PreparedBase(context, detail::named_dataset(context, "base", view, metric)), preparation(context) {}

  detail::Preparation preparation;
};
