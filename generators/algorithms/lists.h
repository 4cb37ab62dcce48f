// Lists of rows: making one by a scan, and reading or writing through one.
#pragma once

#include "algorithms/common.h"

namespace nearkit::algorithms {

/// A mask holds the flags of this many entries, and a block of the scan has this many masks.
constexpr int kMaskBits = 32, kBlockMasks = 128, kListBlock = kMaskBits * kBlockMasks;

/// Halide's popcount does not compile for OpenCL.
inline Expr count_bits(const Expr& mask) {
  const Expr pairs = mask - (mask >> 1 & 0x55555555), nibbles = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333);
  return cast<int>(((nibbles + (nibbles >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24);
}

/// Keeps those entries of `rows` that pass a test, in their order. A negative entry ends a list. With n entries in
/// `rows`, list() has n + 2: those that were kept, then -1 - (the number tested) up to entry n, and last the number
/// kept. So the start of a short list tells all about it.
///
/// A tally is the number of entries kept, plus 2^16 times the number tested. masks(lane, block) is {a bit for each
/// entry kept, the tally from the block's start to this mask's end}, and totals(block) {kept before it, kept, tested}.
struct RowList {
  Func flag{"flag"}, word{"word"}, through{"through"}, masks{"masks"}, shares{"shares"}, totals{"totals"}, list{"list"};
  RDom bits{0, kMaskBits}, lanes{0, kBlockMasks}, turns, entries;
};

/// Entry i passes where a(i) <= b(i).
inline RowList list_rows(const ImageParam& rows, const ImageParam& a, const ImageParam& b) {
  RowList s;
  const Expr size = extent(rows), blocks = (size + 1) / kListBlock + 1;
  const Expr entry = block * kListBlock + lane * kMaskBits + col, at = min(entry, size - 1);
  s.flag(col, lane, block) = select(entry < size && rows(at) >= 0, 0x10000 + cast<int>(a(at) <= b(at)), 0);
  const Expr flag = s.flag(s.bits, lane, block);
  s.word(lane, block) = {cast<uint32_t>(0), 0};
  s.word(lane, block) = {s.word(lane, block)[0] | cast<uint32_t>(flag & 1) << cast<uint32_t>(s.bits),
                         s.word(lane, block)[1] + flag};
  s.through(lane, block) += select(s.lanes <= lane, s.word(s.lanes, block)[1], 0);
  s.masks(lane, block) = {s.word(lane, block)[0], s.through(lane, block)};

  s.turns = RDom(0, (blocks + kBlockMasks - 1) / kBlockMasks);
  const Expr other = s.turns * kBlockMasks + lane;
  const Expr tally = select(other < blocks, s.masks(kBlockMasks - 1, min(other, blocks - 1))[1], 0);
  const auto add = [](const FuncRef& sums, const Expr& before, const Expr& kept, const Expr& tested) {
    return Tuple(sums[0] + before, sums[1] + kept, sums[2] + tested);
  };
  s.shares(lane, block) = {0, 0, 0};
  s.shares(lane, block) =
      add(s.shares(lane, block), select(other < block, tally & 0xffff, 0), tally & 0xffff, tally >> 16);
  const FuncRef share = s.shares(s.lanes, block);
  s.totals(block) = {0, 0, 0};
  s.totals(block) = add(s.totals(block), share[0], share[1], share[2]);

  // Every place is written once: an entry that is not kept goes behind all those that are.
  s.entries = RDom(0, kListBlock, 0, blocks);
  const Expr i = s.entries.y * kListBlock + s.entries.x;
  s.entries.where(i < size + 2);
  const FuncRef mask = s.masks(s.entries.x / kMaskBits, s.entries.y), totals = s.totals(s.entries.y);
  const Expr from_here = mask[0] >> cast<uint32_t>(s.entries.x % kMaskBits), kept = (from_here & 1) != 0;
  const Expr before = totals[0] + (mask[1] & 0xffff) - count_bits(from_here);
  s.list(row) = undef<int>();
  s.list(clamp(select(kept, before, totals[1] + i - before), 0, size + 1)) =
      select(kept, rows(min(i, size - 1)), i == size + 1, totals[1], -1 - totals[2]);
  return s;
}

/// Writes values(i) to out(list(i)), and leaves the rest of out() alone. No row is listed twice, and negative entries
/// are passed over.
struct Scatter {
  Func out{"scattered"};
  RDom entries;
};

inline Scatter scatter(const ImageParam& list, const ImageParam& values, const Expr& limit) {
  Scatter s{.entries = RDom(0, extent(list))};
  // A GPU may test this before it finds that the entry is past the end.
  s.entries.where(list(min(s.entries, extent(list) - 1)) >= 0);
  s.out(row) = undef(values.type());
  s.out(clamp(list(s.entries), 0, limit - 1)) = values(s.entries);
  return s;
}

}  // namespace nearkit::algorithms
