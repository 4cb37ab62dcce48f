// Joins the rows that lie within a radius of each other, without keeping the pairs.
#pragma once

#include <atomic>

#include "data/dataset.h"

namespace nearkit::detail {

/// Disjoint sets of rows, which any threads may join at once. A row's parent is always lower than the row, so the root
/// of a set is its lowest row, in whatever order the joins come.
class RowGroups {
 public:
  explicit RowGroups(int64_t rows);

  [[nodiscard]] int64_t root(int64_t row);
  void join(int64_t a, int64_t b);

  /// Each row's root.
  std::vector<int64_t> take();

 private:
  std::vector<int64_t> parents_;
};

/// What join_part() takes for each of its rows while it looks for copies. Its context does not count that.
constexpr int64_t kCopySearchBytes = kBytes<uint64_t, int64_t>;

/// The room with which join_part() holds `held` rows at a time. It gets by with kLeastHeldRows.
int64_t joining_bytes(const Dataset& data, int64_t held, int threads);
constexpr int64_t kLeastHeldRows = 256;

/// Joins those of some rows of the data that are within the radius of each other. The list rises, and is overwritten.
/// `room` is the context's limit, if it has one.
void join_part(Context& context, const Dataset& data, std::span<int64_t> rows, double radius, int64_t room,
               RowGroups& groups);

}  // namespace nearkit::detail
