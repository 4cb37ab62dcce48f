// The two passes of the scan. The shape's rows times its columns, rounded up to whole blocks, are the values.
#include <utility>

#include "check/recipes.h"

namespace nearkit::check {
namespace {

constexpr int64_t kSegment = 32, kBlock = kSegment * kSegment;

/// T is double, or uint64_t for integers, whose sums wrap around.
template <class T>
Tensor scan_values(Setup& s, int64_t count) {
  return Tensor(s.type, {count}).fill([&] {
    if (std::is_floating_point_v<T>) return static_cast<T>(s.value(s.type, 40));
    return s.values == Values::ragged ? static_cast<T>(s.bits()) : static_cast<T>(std::llrint(s.value(s.type) * 1e6));
  });
}

/// The sums within each block, in the documented order.
template <class T>
Tensor block_sums(const Tensor& values) {
  T start = 0, local = 0;
  return Tensor(values.type(), {values.extent(0)}).fill([&](int64_t i) {
    if (i % kSegment == 0) start += std::exchange(local, 0);
    if (i % kBlock == 0) start = 0;
    return start + (local += values.at<T>(i));
  });
}

int64_t magnitude(double x) { return std::bit_cast<int64_t>(std::abs(x)); }
int64_t magnitude(uint64_t bits) {
  const auto x = static_cast<int64_t>(bits);
  return x < 0 ? -(x + 1) : x;
}

int64_t blocks_of(const Shape& shape) { return ceil_div(shape.rows * shape.cols, kBlock); }

template <class T>
Case totals_case(Setup& s) {
  const int64_t blocks = blocks_of(s.shape);
  const Tensor values = scan_values<T>(s, blocks * kBlock);
  const Tensor totals(s.type, {blocks}), magnitudes(int64, {blocks});
  const auto compare = [=](Tally& tally) {
    const Tensor within = block_sums<T>(values);
    tally.each(totals, "totals", [&](int64_t block) { return within.at<T>((block + 1) * kBlock - 1); });
    tally.each(magnitudes, "magnitudes", [&](int64_t block) {
      int64_t largest = 0;
      for (int64_t i = 0; i < kBlock; ++i) largest = std::max(largest, magnitude(values.at<T>(block * kBlock + i)));
      return largest;
    });
  };
  return {s.call(values).into(totals, magnitudes), compare};
}

template <class T>
Case sums_case(Setup& s) {
  const int64_t blocks = blocks_of(s.shape);
  const Tensor values = scan_values<T>(s, blocks * kBlock), offsets = scan_values<T>(s, blocks);
  const Tensor sums(s.type, {kSegment, kSegment, blocks});
  const auto expected = [=, within = block_sums<T>(values)](int64_t i, int64_t segment, int64_t block) {
    return offsets.at<T>(block) + within.template at<T>(block * kBlock + segment * kSegment + i);
  };
  return {s.call(values, offsets).into(sums), exactly(sums, "sums", expected)};
}

}  // namespace

Recipe recipes::scan_totals() {
  return {[](Setup& s) { return s.type == float64 ? totals_case<double>(s) : totals_case<uint64_t>(s); },
          {{{16 * kBlock}}}};
}

Recipe recipes::scan_sums() {
  return {[](Setup& s) { return s.type == float64 ? sums_case<double>(s) : sums_case<uint64_t>(s); },
          {{{16 * kBlock}}}};
}

}  // namespace nearkit::check
