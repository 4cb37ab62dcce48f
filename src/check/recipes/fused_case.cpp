// The fused kernel keeps a screen's contract, and its sums are exactly those of its own labels.

#include "check/exact_number.h"
#include "check/recipes.h"
#include "check/screen_contract.h"

namespace nearkit::check {
namespace {

constexpr int kLimbBits = 43;

/// Units that hold every digit of these values.
Tensor units_for(const Tensor& values) {
  const auto [lowest, top] = bit_range(values);
  return make_units(lowest, kLimbBits, ceil_div(top + 3 - lowest, kLimbBits));
}

Case fused_case(Setup& s) {
  const int64_t count = s.shape.rows, cols = s.shape.cols, k = std::min<int64_t>(s.shape.centers, 16);
  const int64_t rows = round_up(count, s.kernel.parameter("tile"));
  const int64_t padded = round_up(k, s.kernel.parameter("panel"));
  const Tensor columns = s.data(float32, rows, cols), units = units_for(columns);
  const Tensor origin = Tensor(float32, {cols}).fill([&] { return s.value(float32) * kScale; });
  const auto centered = [&](double x, int64_t col) { return static_cast<float>(x * kScale - origin(col)); };

  const auto slack = static_cast<float>(static_cast<double>(3 * cols + 16) * 0x1.01p-24);
  const float margin = margin_of(s);
  ScreenContract contract{
      {rows, cols, std::vector<double>(rows * cols)}, {k, cols, std::vector<double>(k * cols)}, margin, slack, true};
  for (int64_t col = 0; col < cols; ++col) {
    for (int64_t row = 0; row < rows; ++row) contract.rows(row, col) = centered(columns(row, col), col);
    for (int64_t center = 0; center < k; ++center) contract.centers(center, col) = centered(s.value(float32), col);
  }
  const Tensor centers = Tensor(float32, {cols, padded}).fill([&](int64_t col, int64_t center) {
    return center < k ? contract.centers(center, col) : col == 0 ? 0x1p62 : 0;
  });

  const int64_t limbs = units.extent(0) - 1;
  const Tensor position(int32, {rows}), upper(float32, {rows}), lower(float32, {rows}), second(float32, {rows});
  // Every byte of a new tensor is 0xff, so the sums and the counts start from -1.
  const Tensor sums(int64, {cols, limbs, k}), counts(int64, {k}), unused_norms(float32, {padded});

  const auto compare = [=](Tally& tally) {
    contract.compare_nearest(tally, position, upper, lower, second);
    for (int64_t label = 0; label < k; ++label) {
      std::vector<int64_t> members;
      for (int64_t row = 0; row < count; ++row) {
        if (position.at<int32_t>(row) == label) members.push_back(row);
      }
      tally.same_integer(counts.at<int64_t>(label), std::ssize(members) - 1, "counts", label);
      for (int64_t col = 0; col < cols; ++col) {
        ExactNumber error;
        error.add_limbs(units, [&](int64_t limb) { return sums.at<int64_t>(col, limb, label) + 1; });
        for (const int64_t row : members) error.add_product(columns(row, col), 1, -1);
        tally.same_bits(error.approximate(), 0, "error of sums", col, label);
      }
    }
  };
  const Call call =
      s.call(columns, static_cast<int32_t>(count), origin, float{kScale}, centers, unused_norms, slack, margin, units)
          .into(position, upper, lower, second, sums, counts);
  return {call, traffic({columns, position}), compare};
}

}  // namespace

Recipe recipes::assign_aggregate() { return {fused_case, {{{1024, 3, 4}}, {{1024, 2, 16}}}}; }

}  // namespace nearkit::check
