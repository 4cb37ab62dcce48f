#include "check/recipes.h"

namespace nearkit::check {
namespace {

/// The shape's columns are the groups of centers.
Case loosen_case(Setup& s) {
  const int64_t rows = s.shape.rows, groups = std::min<int64_t>(s.shape.cols, 32);
  const auto distance = [&] { return std::abs(s.value(float32)); };
  const auto shift = [&] { return s.below(3) == 0 ? 0 : std::abs(s.value(float32)) / 8; };
  const Tensor labels = s.labels();
  const Tensor center_shifts = Tensor(float32, {s.shape.centers}).fill(shift);
  const Tensor group_shifts = Tensor(float32, {groups}).fill(shift);
  const Tensor old_upper = Tensor(float32, {rows}).fill(distance);
  const Tensor old_lower = s.data(float32, rows, groups);
  const Tensor upper = Tensor(float32, {rows}).fill(old_upper), lower = s.matrix(float32, rows, groups).fill(old_lower);
  const Tensor doubts(uint32, {rows});

  const auto compare = per_row(rows, [=](Tally& tally, int64_t row) {
    const double farthest = old_upper(row) + center_shifts(labels.at<int32_t>(row));
    tally.within(upper(row), farthest, farthest * (1 + 0x1p-21), "upper", row);
    int64_t doubted = 0;
    for (int64_t group = 0; group < groups; ++group) {
      const double old = old_lower(row, group), nearest = old - group_shifts(group);
      const double rounding = (std::abs(old) + group_shifts(group)) * 0x1p-21;
      // No distance is negative, so a bound below 0 may round either way.
      const double most = nearest < 0 ? std::min(nearest + rounding, 0.0) : nearest;
      tally.within(lower(row, group), nearest - rounding, most, "lower", row, group);
      if (lower(row, group) <= upper(row)) doubted |= int64_t{1} << group;
    }
    tally.same_integer(doubts.at<uint32_t>(row), doubted, "doubts", row);
  });
  const Call call = s.call(labels, center_shifts, group_shifts).into(upper, lower, doubts);
  return {call, traffic({labels, upper, upper, lower, lower, doubts}), compare};
}

}  // namespace

Recipe recipes::loosen_bounds() { return {loosen_case, {{{2048, 1, 64}}, {{512, 16, 1024}}}}; }

}  // namespace nearkit::check
