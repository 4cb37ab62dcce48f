// Running sums, which some kernels write in whole blocks and others search.
#pragma once

#include <algorithm>

#include "check/setup.h"

namespace nearkit::check {

constexpr int64_t kRunningBlock = 1024;

inline Tensor running_sums(int64_t count, const std::function<int64_t(int64_t)>& value) {
  int64_t sum = 0;
  return Tensor(ElementType::int64, {count}).fill([&](int64_t i) { return sum += value(i); });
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
inline Compare running_sums_in(const Tensor& blocks, const Tensor& sums) {
  return exactly(blocks, "running sums", [=](int64_t i, int64_t block) {
    return sums.at<int64_t>(std::min(block * kRunningBlock + i, sums.extent(0) - 1));
  });
}

}  // namespace nearkit::check
