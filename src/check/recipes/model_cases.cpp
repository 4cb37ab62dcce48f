// The classifier's kernels. They are compared bit for bit.

#include "check/recipes.h"

namespace nearkit::check {
namespace {

/// The shape's centers are the labels. Regular inputs have a candidate for each row and label, as after a screen.
/// Irregular ones have three for each label, which all rows share.
Case probability_case(Setup& s) {
  const int64_t cols = s.shape.cols, labels = s.shape.centers, slots = s.irregular ? 3 : 1;
  const Tensor rows = s.data(float64, cols, s.shape.rows), centers = s.data(float64, cols, 3 * labels);
  const Tensor candidates(int32, {slots, labels, s.irregular ? 1 : s.shape.rows});
  candidates.fill([&](int64_t, int64_t label) { return label * 3 + s.below(3); });
  const Tensor probabilities = s.matrix(float64, labels, s.shape.rows), best(int32, {s.shape.rows});
  const auto count = static_cast<double>(labels);
  const auto compare = per_row(rows.extent(1), [=, wide = s.variant == "wide"](Tally& tally, int64_t row) {
    std::vector<double> least(labels, HUGE_VAL);
    double sum = 0;
    for (int64_t label = 0; label < labels; ++label) {
      for (int64_t slot = 0; slot < slots; ++slot) {
        const int32_t center = candidates.at<int32_t>(slot, label, row % candidates.extent(2));
        least[label] = std::min(least[label], squared_distance(rows, row, centers, center, wide));
      }
      sum += least[label];
    }
    tally.same_integer(best.at<int32_t>(row), std::ranges::min_element(least) - least.begin(), "best", row);
    for (int64_t label = 0; label < labels; ++label) {
      const double expected = labels == 1 || sum == 0 ? 1 / count : (1 - least[label] / sum) / (count - 1);
      tally.same_bits(probabilities(label, row), expected, "probabilities", label, row);
    }
  });
  const Call call = s.call(rows, centers, candidates).into(probabilities, best);
  return {call, {Unit::float64_operations, 3 * s.shape.rows * cols * labels * slots}, compare};
}

/// The shape's columns are the bytes in a run, and its centers the runs in a row.
Case gather_rows_case(Setup& s) {
  const int64_t run = s.shape.cols, runs = s.shape.centers, gap = s.irregular ? 3 : 0;
  const Tensor bytes(uint8, {run, runs, s.stored_rows()}, gap), index = s.row_list();
  const Tensor out(uint8, {run, runs, s.shape.rows}, gap);
  bytes.fill([&] { return s.below(255); });
  const auto expected = [=](int64_t i, int64_t j, int64_t row) { return bytes(i, j, index.at<int32_t>(row)); };
  return {s.call(bytes, index).into(out), traffic({index, out, out}), exactly(out, "out", expected)};
}

}  // namespace

Recipe recipes::label_probabilities() {
  return {probability_case, {{{512, 8, 10}, "narrow"}, {{32, 784, 10}, "wide"}}};
}
Recipe recipes::gather_rows() { return {gather_rows_case, {{{256, 784, 1}}}}; }

}  // namespace nearkit::check
