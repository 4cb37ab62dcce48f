// An inclusive scan in two passes over blocks of 32 segments of 32 values.
//
// A sum is block offset + (segment start + sum within the segment), and each of the three runs from left to right.
// That fixes the rounding of floats, and sums of values that are not negative never decrease.
#pragma once

#include "algorithms/common.h"

namespace nearkit::algorithms {

constexpr int kScanSegment = 32;
inline const Var segment("segment");

/// Integers wrap around, and the driver finds out from the magnitudes whether they did.
inline Expr scan_add(const Expr& a, const Expr& b) { return a.type().is_float() ? strict_float(a + b) : a + b; }

/// The values as (lane, segment, block).
inline Func scan_values(const Func& values) {
  Func value("value");
  const Expr x = values((block * kScanSegment + segment) * kScanSegment + lane);
  value(lane, segment, block) = x.type().is_float() ? x : cast<uint64_t>(x);
  return value;
}

/// totals(block) = {the block's sum, a bound on its magnitudes: magnitude_bits, or |x| - 1 or more for integers}.
struct ScanTotals {
  Func value, segment_sum{"segment_sum"}, block_sum{"block_sum"}, largest{"largest"}, totals{"totals"};
  RDom r{0, kScanSegment}, all{0, kScanSegment * kScanSegment};
};

inline ScanTotals scan_totals(const Func& values) {
  ScanTotals s{.value = scan_values(values)};
  const Expr value = s.value(s.r, segment, block), zero = cast(value.type(), 0);
  s.segment_sum(segment, block) = zero;
  s.segment_sum(segment, block) = scan_add(s.segment_sum(segment, block), value);
  s.block_sum(block) = zero;
  s.block_sum(block) = scan_add(s.block_sum(block), s.segment_sum(s.r, block));

  const Expr x = values(block * kScanSegment * kScanSegment + s.all);
  s.largest(block) = cast<int64_t>(0);
  s.largest(block) = max(s.largest(block), x.type().is_float() ? magnitude_bits(x) : x ^ (x >> 63));
  s.totals(block) = {cast(values.type(), s.block_sum(block)), s.largest(block)};
  return s;
}

/// sums(lane, segment, block), given the sum of all earlier blocks in offsets(block).
struct ScanSums {
  Func value, local{"local"}, start{"start"}, sums{"sums"};
  RDom r{1, kScanSegment - 1};
};

inline ScanSums scan_sums(const Func& values, const Func& offsets) {
  ScanSums s{.value = scan_values(values)};
  const Expr value = s.value(lane, segment, block);
  s.local(lane, segment, block) = undef(value.type());
  s.local(0, segment, block) = s.value(0, segment, block);
  s.local(s.r, segment, block) = scan_add(s.local(s.r - 1, segment, block), s.value(s.r, segment, block));
  s.start(segment, block) = cast(value.type(), 0);
  s.start(s.r, block) = scan_add(s.start(s.r - 1, block), s.local(kScanSegment - 1, s.r - 1, block));
  const Expr in_block = scan_add(s.start(segment, block), s.local(lane, segment, block));
  s.sums(lane, segment, block) = cast(values.type(), scan_add(cast(value.type(), offsets(block)), in_block));
  return s;
}

}  // namespace nearkit::algorithms
