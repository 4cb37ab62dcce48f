// Running sums, which some kernels write in whole blocks and others search.
#pragma once

#include <algorithm>

#include "check/case.h"
#include "check/setup.h"

namespace nearkit::check {

constexpr int64_t kRunningBlock = 1024;

inline Tensor running_sums(int64_t count, const std::function<int64_t(int64_t)>& value) {
  const Tensor sums(ElementType::int64, {count});
  for (int64_t i = 0, sum = 0; i < count; ++i) sums.at<int64_t>(i) = sum += value(i);
  return sums;
}

/// One of the widest cases is long instead, with more blocks than a kernel adds up in one turn.
inline int64_t rows_to_sum(const Setup& s) {
  const bool longest = s.shape.cols > 1000 && s.values == Values::spread && !s.irregular;
  return s.shape.rows + (longest ? 129 * kRunningBlock : 0);
}

inline Tensor running_blocks(int64_t count) {
  return {ElementType::int64, {kRunningBlock, detail::ceil_div(count, kRunningBlock)}};
}

/// The last sum fills up the last block.
inline void compare_running_sums(Tally& tally, const Tensor& blocks, const Tensor& sums) {
  for (int64_t i = 0; i < kRunningBlock * blocks.extent(1); ++i) {
    tally.same_integer(blocks.at<int64_t>(i), sums.at<int64_t>(std::min(i, sums.extent(0) - 1)), "running sums", i);
  }
}

}  // namespace nearkit::check
