// The kernels that go through each row's stretch of a list of pairs.

#include "check/recipes.h"
#include "check/running_sums.h"
#include "check/screen_contract.h"

namespace nearkit::check {
namespace {

/// An irregular window cuts the list at both ends, and a regular one goes past it.
struct Window {
  Tensor ends;
  int64_t total = ends.at<int64_t>(ends.extent(0) - 1), first, size;
  Tensor lower;

  explicit Window(Setup& s)
      : ends(running_sums(s.shape.rows, [&](int64_t) { return s.below(std::min<int64_t>(s.shape.centers, 6) + 1); })),
        first(s.irregular ? s.below(total / 3 + 1) : 0),
        size(total - first + 1 - (s.irregular ? s.below(total / 3 + 1) : 0)),
        lower(Tensor(float32, {size}).fill([&] { return s.value(float32); })) {}

  /// The places of a row's pairs, or none unless all are here.
  [[nodiscard]] std::vector<int64_t> pairs(int64_t row) const {
    const int64_t begin = (row == 0 ? 0 : ends.at<int64_t>(row - 1)) - first, end = ends.at<int64_t>(row) - first;
    std::vector<int64_t> places;
    for (int64_t i = begin; begin >= 0 && end <= size && i < end; ++i) places.push_back(i);
    return places;
  }
};

Case ties_case(Setup& s) {
  const Window window(s);
  const Tensor upper = Tensor(float32, {window.size}).fill([&](int64_t i) {
    return s.below(8) == 0 ? kUnbounded : window.lower(i) + static_cast<double>(s.below(3)) / 2;
  });
  const Tensor limits(float32, {s.shape.rows});
  const auto compare = [=](Tally& tally) {
    tally.each(limits, "limits", [&](int64_t row) {
      const std::vector<int64_t> pairs = window.pairs(row);
      double least = HUGE_VAL;
      for (const int64_t i : pairs) least = std::min(least, upper(i));
      return std::ranges::count_if(pairs, [&](int64_t i) { return window.lower(i) <= least; }) > 1 ? least : -kFar;
    });
  };
  return {s.call(window.ends, window.first, window.lower, upper).into(limits), compare};
}

/// A row with a negative limit is decided by its lower bounds, and another by the distances that were confirmed.
Case select_case(Setup& s) {
  static constexpr double kUnconfirmed = std::numeric_limits<double>::max();
  const Window window(s);
  const Tensor centers = Tensor(int32, {window.size}).fill([&](int64_t i) { return s.shape.centers + i; });
  const Tensor distances =
      Tensor(float64, {window.size}).fill([&] { return s.below(4) == 0 ? kUnconfirmed : square(s.value(float64)); });
  const Tensor limits = Tensor(float32, {s.shape.rows}).fill([&] { return s.below(3) - 1; });
  const Tensor labels = s.labels(), nearest(int32, {s.shape.rows});
  const auto compare = [=](Tally& tally) {
    tally.each(nearest, "nearest", [&](int64_t row) {
      const Tensor& keys = limits(row) < 0 ? window.lower : distances;
      std::pair best(kUnconfirmed, labels(row));
      for (const int64_t i : window.pairs(row)) best = std::min(best, {keys(i), centers(i)});
      return best.second;
    });
  };
  return {s.call(window.ends, window.first, window.lower, centers, distances, limits, labels).into(nearest), compare};
}

}  // namespace

Recipe recipes::find_ties() { return {ties_case, {{{65536, 1, 2}}}}; }
Recipe recipes::select_nearest() { return {select_case, {{{65536, 1, 2}}}}; }

}  // namespace nearkit::check
