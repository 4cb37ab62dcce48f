// Lists of rows: making one by a scan, and reading or writing through one.
#pragma once

#include <array>

#include "algorithms/common.h"

namespace nearkit::algorithms {

/// A mask holds the flags of this many rows, and each level of the scan adds up runs of this many entries.
constexpr int kRun = 32;

/// Halide's popcount does not compile for OpenCL.
inline Expr count_bits(const Expr& mask) {
  const Expr pairs = mask - (mask >> 1 & 0x55555555), nibbles = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333);
  return cast<int>(((nibbles + (nibbles >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24);
}

/// The flagged rows go to the start of list(), in rising order, and the rest of it is left alone. count() is their
/// number. A row's place is the number of flagged rows before it, which a scan over the masks gives.
struct RowList {
  Func flag{"flag"}, mask{"mask"}, top{"top"}, list{"list"}, count{"count"};
  std::array<Func, 2> levels{Func("masks_before"), Func("runs_before")};  // (lane, block), and the total at kRun.
  RDom bits{0, kRun}, run{0, kRun + 1}, top_run, rows;
};

/// A row is flagged where a <= b for floats, and where a != b for integers.
inline RowList list_rows(const ImageParam& a, const ImageParam& b) {
  RowList s;
  const Expr size = extent(a), i = clamp(row, 0, size - 1);
  s.flag(row) = cast<uint32_t>(row < size && (a.type().is_float() ? a(i) <= b(i) : a(i) != b(i)));
  s.mask(block) = cast<uint32_t>(0);
  s.mask(block) = s.mask(block) | s.flag(block * kRun + s.bits) << cast<uint32_t>(s.bits);

  const auto entry = [&](int level, const Expr& at) {
    return level == 0 ? count_bits(s.mask(at)) : Expr(s.levels[level - 1](kRun, at));
  };
  const Expr previous = max(s.run - 1, 0);
  for (int level = 0; level < 2; ++level) {
    Func& before = s.levels[level];
    before(lane, block) = 0;
    before(s.run, block) = select(s.run > 0, before(previous, block) + entry(level, block * kRun + previous), 0);
  }
  constexpr int kTopRows = kRun * kRun * kRun;
  const Expr top_size = (size + kTopRows - 1) / kTopRows;
  s.top_run = RDom(0, top_size);
  s.top(block) = 0;
  s.top(s.top_run + 1) = s.top(s.top_run) + entry(2, s.top_run);
  s.count() = s.top(top_size);

  s.rows = RDom(0, size);
  const Expr mask = s.rows / kRun, run = mask / kRun, bit = cast<uint32_t>(1) << cast<uint32_t>(s.rows % kRun);
  s.rows.where((s.mask(mask) & bit) != 0);
  const Expr place = s.top(run / kRun) + s.levels[1](run % kRun, run / kRun) + s.levels[0](mask % kRun, run) +
                     count_bits(s.mask(mask) & (bit - 1));
  s.list(row) = undef<int>();
  s.list(clamp(place, 0, size - 1)) = s.rows;
  return s;
}

/// Writes values(i) to out(list(i)), and leaves the rest of out() alone. No row is listed twice.
struct Scatter {
  Func out{"scattered"};
  RDom entries;
};

inline Scatter scatter(const ImageParam& list, const ImageParam& values, const Expr& limit) {
  Scatter s{.entries = RDom(0, extent(list))};
  s.out(row) = undef(values.type());
  s.out(clamp(list(s.entries), 0, limit - 1)) = values(s.entries);
  return s;
}

}  // namespace nearkit::algorithms
