#include "jobs/neighbors/neighbor_lists.h"

#include "data/sparse/sparse_distances.h"

namespace nearkit::detail {
namespace {

/// The error names no place, so the caller has to check the base after all.
void check_row(const Base& base, int64_t row, NeighborLists::Scratch& scratch) {
  const std::span values(scratch.row.reserve(base.cols()), base.cols());
  base.dataset.raw.fetch(row, values.data(), scratch.rows);
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }) ||
      (base.metric() == Metric::cosine && std::ranges::count(values, 0.0) == base.cols())) {
    refuse("base", "a row has no distance");
  }
}

}  // namespace

std::span<const Neighbor> NeighborLists::measure(int64_t query, int64_t begin, Indices positions, Scratch& scratch,
                                                 const double* given) const {
  const int64_t cols = base().cols();
  double *at = scratch.query.reserve(cols), *room = scratch.distances.reserve(kMaxBlockRows);
  const bool both_sparse = base().dataset.raw.sparse() != nullptr && queries().raw.sparse() != nullptr;
  if (given == nullptr && !positions.empty() && !both_sparse) queries().raw.fetch(query, at, scratch.rows);
  // A prepared kernel must not need more room for one query than for another.
  if (const Rows& rows = base().dataset.raw; Recycler::current() != nullptr && !rows.in_place()) {
    scratch.rows.converted.reserve(rows.tile_rows() * cols * element_size(rows.type()) + 64);
  }
  scratch.found.reset(k(), {last_key(query), INT64_MAX});
  const double sign = base().metric() == Metric::dot ? -1 : 1;
  const int64_t own = input_.own_row(query);
  const bool checks = !base().is_checked, zero_is_odd = base().metric() == Metric::cosine;
  for (size_t first = 0; first < positions.size(); first += kMaxBlockRows) {
    const Indices part = positions.subspan(first, std::min<size_t>(kMaxBlockRows, positions.size() - first));
    const double* distances = given != nullptr ? given + first : room;
    if (given == nullptr && both_sparse) {
      distances_to_row(base().dataset, begin, part, queries(), query, room, scratch.rows);
    } else if (given == nullptr) {
      distances_.to_point(begin, part, at, room, scratch.rows);
    }
    for (size_t i = 0; i < part.size(); ++i) {
      const Neighbor neighbor{sign * distances[i], begin + part[i]};
      if (checks && (zero_is_odd ? !std::isnormal(distances[i]) : !std::isfinite(distances[i]))) {
        check_row(base(), neighbor.index, scratch);
      }
      if (neighbor < scratch.found.cutoff() && neighbor.index != own) scratch.found.add(neighbor);
    }
  }
  return scratch.found.sorted();
}

void NeighborLists::report(Context& context) const {
  context.report({"nearest", std::min(pairs_done_ / input_.mask.count(), queries().rows()), queries().rows()});
}

}  // namespace nearkit::detail
