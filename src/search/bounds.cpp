#include "search/bounds.h"

#include <bit>

namespace nearkit::detail {

CarriedBounds::CarriedBounds(Context& context, const Ladder& ladder, const Groups& groups)
    : frame_(ladder.frame()),
      groups_(groups),
      stride_(bounds_stride(ladder)),
      loosen_(table::loosen_bounds, context.target(), ElementType::float32),
      bounds_(bytes(ladder, groups.count()) / int64_t{sizeof(float)}),
      center_shifts_(groups.centers()),
      group_shifts_(groups.count()),
      workers_(context) {}

int64_t CarriedBounds::bytes(const Ladder& ladder, int groups) {
  return ladder.blocks() * (groups + 1) * bounds_stride(ladder) * int64_t{sizeof(float)};
}

BlockBounds CarriedBounds::of(const Block& block) const {
  float* first = &bounds_[block.index * (groups_.count() + 1) * stride_];
  return {first, first + stride_, stride_};
}

void CarriedBounds::set_shifts(std::span<const double> squared_shifts) {
  std::ranges::fill(group_shifts_, 0.0F);
  for (int32_t label = 0; label < groups_.centers(); ++label) {
    center_shifts_[label] = squared_shifts[label] > 0 ? frame_.upper(squared_shifts[label]) : 0;
    float& largest = group_shifts_[groups_.group_of(label)];
    largest = std::max(largest, center_shifts_[label]);
  }
}

Scans CarriedBounds::scans(const Block& block, const int32_t* labels, int worker) {
  const BlockBounds bounds = of(block);
  const int groups = groups_.count();
  uint32_t* doubts = workers_[worker].doubts.reserve(stride_);
  loosen_(Array::vector(labels, block.size), center_shifts_, group_shifts_, Array::vector(bounds.upper, block.size),
          Array::matrix(bounds.lower, groups, block.size, stride_), Array::vector(doubts, block.size));

  int32_t* rows = workers_[worker].lists.reserve((groups + 1) * stride_);
  Scans scans{.rows = list_rows(block.size, rows, [&](int row) { return doubts[row] != 0; }), .by_group = {}};
  if (groups == 1) {
    // Picking out most of the rows costs more than scanning the rest, which also renews their bounds.
    return std::ssize(scans.rows) * 3 > int64_t{block.size} * 2 ? Scans::all(block) : scans;
  }

  std::array<int32_t*, kMaxGroups> ends{};
  for (int group = 0; group < groups; ++group) ends[group] = rows + (group + 1) * stride_;
  for (const int32_t row : scans.rows) {
    // The row's own group too, so that its own center is among the candidates.
    for (uint32_t mask = doubts[row] | 1U << groups_.group_of(labels[row]); mask != 0; mask &= mask - 1) {
      *ends[std::countr_zero(mask)]++ = row;
    }
  }
  for (int group = 0; group < groups; ++group) scans.by_group[group] = {rows + (group + 1) * stride_, ends[group]};
  return scans;
}

}  // namespace nearkit::detail
