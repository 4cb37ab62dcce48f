#include "check/recipes.h"

namespace nearkit::check {
namespace {

Case argmin_case(Setup& s) {
  const auto [count, cols, k] = s.shape;
  const bool bytes = s.type == uint8;
  const Tensor rows = s.data(s.type, cols, count), centers = s.data(bytes ? uint8 : float64, cols, k);
  const Tensor labels(int32, {count}), distances(bytes ? int32 : float64, {count});
  const auto compare = [=](Tally& tally) {
    for (int64_t row = 0; row < rows.extent(1); ++row) {
      const auto best = lowest_of(centers.extent(1), [&](int64_t center) {
        return ordered_sum(rows.extent(0), false, [&](int64_t j) { return square(rows(j, row) - centers(j, center)); });
      });
      tally.same_integer(labels.at<int32_t>(row), best.second, "labels", row);
      tally.same_bits(distances(row), best.first, "distances", row);
    }
  };
  const Call call = s.call(rows, centers).into(labels, distances);
  return {
      call, {bytes ? Unit::int8_operations : Unit::float64_operations, (bytes ? 2 : 3) * count * cols * k}, compare};
}

}  // namespace

Recipe recipes::argmin() { return {argmin_case, {{{2048, 3, 64}}, {{2048, 3, 256}}, {{16, 8, 8}}}}; }

}  // namespace nearkit::check
