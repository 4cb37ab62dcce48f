// The two passes of the scan. The shape's rows times its columns, rounded up to whole blocks, are the values.

#include "check/recipes.h"

namespace nearkit::check {
namespace {

constexpr int64_t kSegment = 32, kBlock = kSegment * kSegment;

/// T is double, or uint64_t for integers, whose sums wrap around.
template <class T>
Tensor scan_values(Setup& s, int64_t count) {
  Tensor values(s.type, {count});
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (std::is_floating_point_v<T>) {
      values.at<T>(i) = s.value(s.type, 40);
    } else {
      values.at<T>(i) = s.values == Values::ragged ? s.bits() : static_cast<T>(std::llrint(s.value(s.type) * 1e6));
    }
  }
  return values;
}

/// The sums within a block, in the documented order.
template <class T>
std::array<T, kBlock> block_sums(const Tensor& values, int64_t block) {
  std::array<T, kBlock> sums{};
  T start = 0, local = 0;
  for (int64_t i = 0; i < kBlock; ++i) {
    local += values.at<T>(block * kBlock + i);
    sums[i] = start + local;
    if ((i + 1) % kSegment == 0) {
      start = sums[i];
      local = 0;
    }
  }
  return sums;
}

int64_t magnitude(double x) { return std::bit_cast<int64_t>(std::abs(x)); }
int64_t magnitude(uint64_t bits) {
  const auto x = static_cast<int64_t>(bits);
  return x < 0 ? -(x + 1) : x;
}

void same(Tally& tally, auto found, auto expected, std::string_view what, int64_t i, int64_t j) {
  tally.same_integer(std::bit_cast<int64_t>(found), std::bit_cast<int64_t>(expected), what, i, j);
}

int64_t blocks_of(const Shape& shape) { return ceil_div(shape.rows * shape.cols, kBlock); }

template <class T>
Case totals_case(Setup& s) {
  const int64_t blocks = blocks_of(s.shape);
  const Tensor values = scan_values<T>(s, blocks * kBlock);
  const Tensor totals(s.type, {blocks}), magnitudes(int64, {blocks});
  const auto compare = [=](Tally& tally) {
    for (int64_t block = 0; block < blocks; ++block) {
      same(tally, totals.at<T>(block), block_sums<T>(values, block).back(), "totals", block, 0);
      int64_t largest = 0;
      for (int64_t i = 0; i < kBlock; ++i) largest = std::max(largest, magnitude(values.at<T>(block * kBlock + i)));
      tally.same_integer(magnitudes.at<int64_t>(block), largest, "magnitudes", block);
    }
  };
  return {s.call(values).into(totals, magnitudes), compare};
}

template <class T>
Case sums_case(Setup& s) {
  const int64_t blocks = blocks_of(s.shape);
  const Tensor values = scan_values<T>(s, blocks * kBlock), offsets = scan_values<T>(s, blocks);
  const Tensor sums(s.type, {kSegment, kSegment, blocks});
  const auto compare = [=](Tally& tally) {
    for (int64_t block = 0; block < blocks; ++block) {
      const std::array<T, kBlock> within = block_sums<T>(values, block);
      for (int64_t i = 0; i < kBlock; ++i) {
        same(tally, sums.at<T>(i % kSegment, i / kSegment, block), offsets.at<T>(block) + within[i], "sums", i, block);
      }
    }
  };
  return {s.call(values, offsets).into(sums), compare};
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
