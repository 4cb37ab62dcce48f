#include <cmath>

#include "check/recipes.h"

namespace nearkit::check {
namespace {

using enum ElementType;

Case argmin_case(Setup& s) {
  const auto [count, cols, k] = s.shape;
  const bool bytes = s.type == uint8;
  const Tensor rows = s.data(s.type, cols, count), centers = s.data(bytes ? uint8 : float64, cols, k);
  const Tensor labels(int32, {count}), distances(bytes ? int32 : float64, {count});
  const auto compare = [=](Tally& tally) {
    for (int64_t row = 0; row < rows.extent(1); ++row) {
      std::pair<double, int64_t> best{INFINITY, 0};
      for (int64_t center = 0; center < centers.extent(1); ++center) {
        double sum = 0;
        for (int64_t col = 0; col < rows.extent(0); ++col) {
          const double difference = rows(col, row) - centers(col, center);
          sum += difference * difference;
        }
        best = std::min(best, {sum, center});
      }
      tally.same_integer(labels.at<int32_t>(row), best.second, "labels", row);
      tally.same_bits(distances(row), best.first, "distances", row);
    }
  };
  return {[=, kernel = s.kernel] { kernel(rows, centers, labels, distances); },
          {labels, distances},
          {bytes ? Unit::int8_operations : Unit::float64_operations, (bytes ? 2 : 3) * count * cols * k},
          compare};
}

}  // namespace

Recipe recipes::argmin() { return {argmin_case, {{{2048, 3, 64}}, {{2048, 3, 256}}, {{16, 8, 8}}}}; }

}  // namespace nearkit::check
