#include "check/recipes.h"
#include "check/screen_contract.h"

namespace nearkit::check {
namespace {

Case sparse_case(Setup& s) {
  const int64_t rows = s.stored_rows(), cols = s.shape.cols, most = std::min<int64_t>(cols, 100);
  const int64_t k = s.padded_centers(), padded = s.padded_rows();
  const Tensor counts = Tensor(int32, {rows}).fill([&] { return s.irregular ? s.below(most + 1) : most; });
  const Tensor starts = Tensor(int32, {rows}).fill([&](int64_t row) { return row * most; });
  const Tensor columns = Tensor(int32, {rows * most}).fill([&](int64_t entry) {
    return entry % most * (cols / most) + s.below(cols / most);
  });
  const Tensor values = Tensor(float32, {rows * most}).fill([&] { return s.value(float32); });
  const Tensor index = s.row_list(), centers = s.data(float32, k, cols);
  const Tensor lower(float32, {k, padded}), position(int32, {padded});
  const Tensor upper(float32, {padded}), least(float32, {padded}), second(float32, {padded});

  const auto over_entries = [=](int64_t row, const auto& term) {
    return ordered_sum(counts.at<int32_t>(row), false, [&](int64_t i) { return term(row * most + i); });
  };
  const auto row_norm = [=](int64_t row) {
    return over_entries(row, [&](int64_t entry) { return square(values(entry)); });
  };
  const Tensor norms = Tensor(float64, {k}).fill([&](int64_t i) { return squared_length(centers.transposed(), i); });
  const Tensor row_norms = Tensor(float32, {rows}).fill(row_norm);
  const Tensor row_errors =
      Tensor(float32, {rows}).fill([&](int64_t row) { return std::sqrt(row_norm(row)) * (counts(row) + 8) * 0x1p-23; });
  const Tensor center_norms = Tensor(float32, {k}).fill(norms);
  const Tensor center_lengths = Tensor(float32, {k}).fill([&](int64_t i) { return std::sqrt(norms(i)); });
  constexpr float kSlack = 0x1p-21F;

  const auto compare = per_row(padded, [=](Tally& tally, int64_t i) {
    const int32_t row = index.at<int32_t>(std::min(i, index.extent(0) - 1));
    const int32_t best = position.at<int32_t>(i);
    double others = HUGE_VAL;
    for (int64_t center = 0; center < k; ++center) {
      const double dot =
          over_entries(row, [&](int64_t entry) { return values(entry) * centers(center, columns.at<int32_t>(entry)); });
      const double both = row_norms(row) + norms(center),
                   exact = std::max(row_norm(row) + norms(center) - 2 * dot, 0.0);
      const double error = row_errors(row) * center_lengths(center) + kSlack * both;
      tally.within(lower(center, i), root(exact - 2 * error) * (1 - 0x1p-19), std::sqrt(exact), "lower", center, i);
      if (center != best) {
        others = std::min(others, lower(center, i));
        continue;
      }
      tally.same_bits(least(i), lower(center, i), "least", i);
      tally.within(upper(i), std::sqrt(exact), std::sqrt(exact + 3 * error) * (1 + 0x1p-16), "upper", i);
    }
    tally.expect(best >= 0 && best < k && least(i) <= others, "position", i);
    tally.same_bits(second(i), others, "second", i);
  });
  const Call call = s.call(columns, values, starts, counts, index, row_norms, row_errors, centers, center_norms,
                           center_lengths, static_cast<int32_t>(most), kSlack, 0.0F)
                        .into(lower, position, upper, least, second);
  return {call, {Unit::float32_operations, 2 * s.shape.rows * most * s.shape.centers}, compare};
}

}  // namespace

Recipe recipes::lower_bounds_sparse() { return {sparse_case, {{{256, 4000, 32}}}}; }

}  // namespace nearkit::check
