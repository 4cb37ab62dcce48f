// From marks to a list of pairs, in the order of the rows and then of the centers. Each entry finds its own pair, so
// the work is spread evenly however the marks lie, and any stretch of the list can be made by itself.
#pragma once

#include "algorithms/pairs/pack.h"
#include "algorithms/running_sums.h"

namespace nearkit::algorithms {

/// Halide's popcount does not compile for OpenCL.
inline Expr count_bits(const Expr& word) {
  const auto bytes_of = [](uint64_t byte) { return Expr(byte * 0x0101010101010101); };
  const Expr pairs = word - (word >> 1 & bytes_of(0x55));
  const Expr nibbles = (pairs & bytes_of(0x33)) + (pairs >> 2 & bytes_of(0x33));
  return cast<int32_t>(((nibbles + (nibbles >> 4)) & bytes_of(0x0f)) * bytes_of(1) >> 56);
}

/// A row's panels are cut into stretches of `span`, so that no thread walks far. They are numbered row after row.
struct Stretches {
  ImageParam marks;
  Expr span, in_row = (extent(marks, 1) + span - 1) / span;

  [[nodiscard]] Expr row_of(const Expr& stretch) const {
    return unsafe_promise_clamped(stretch / in_row, 0, extent(marks) - 1);
  }
  [[nodiscard]] Expr first_panel(const Expr& stretch) const { return stretch % in_row * span; }

  /// A short last stretch is filled up with no marks.
  [[nodiscard]] Expr word(const Expr& stretch, const Expr& i) const {
    const Expr at = first_panel(stretch) + i, last = extent(marks, 1) - 1;
    return select(at <= last, marks(row_of(stretch), unsafe_promise_clamped(min(at, last), 0, last)), 0);
  }
};

/// A stretch is listed if it has `least` marks or more. Its pairs end where the running sum stands.
struct MarkCounts {
  Func count{"count"};
  RunningSums ends;
  RDom panels;
};

inline MarkCounts count_marks(const Stretches& in, const Expr& least) {
  MarkCounts s{.ends = {}, .panels = RDom(0, in.span)};
  s.count(row) += count_bits(in.word(row, s.panels));
  s.ends = running_sums([&](const Expr& i) { return select(s.count(i) >= least, s.count(i), 0); },
                        extent(in.marks) * in.in_row);
  return s;
}

/// pair(i) is the {row, center} of entry first + i. Past the last entry, the row is -1.
struct PairList {
  Func walk{"walk"}, pair{"pair"};
  Position owner;
  RDom panels;
};

inline PairList list_pairs(const Stretches& in, const ImageParam& ends, const Expr& first, const Expr& problems,
                           const Expr& centers_each) {
  PairList s{.owner = {}, .panels = RDom(0, in.span)};
  const Expr entry = first + row, listed = entry < ends(extent(ends) - 1);
  s.owner = position_in(ends, entry, listed);
  const Expr owner = clamp(s.owner.position(row), 0, extent(ends) - 1);

  // {The marks still to pass, the word that holds the entry's, its panel}.
  s.panels.where(listed);
  s.walk(row) = {cast<int32_t>(entry - sum_before(ends, owner)), cast<uint64_t>(0), 0};
  const Expr word = in.word(owner, s.panels), ahead = s.walk(row)[0], reached = ahead >= 0;
  s.walk(row) = {select(reached, ahead - count_bits(word), ahead), select(reached, word, s.walk(row)[1]),
                 select(reached, s.panels, s.walk(row)[2])};

  // The entry's bit is the highest that has this many marks from it upwards.
  const Expr from_it = -s.walk(row)[0];
  Expr bit = 0;
  for (int half = kPanelCenters / 2; half > 0; half /= 2) {
    bit += select(count_bits(s.walk(row)[1] >> cast<uint64_t>(bit + half)) >= from_it, half, 0);
  }
  const Expr earlier = Runs{extent(in.marks), problems}.problem_of(in.row_of(owner)) * centers_each;
  const Expr position = earlier + (in.first_panel(owner) + s.walk(row)[2]) * kPanelCenters + bit;
  s.pair(row) = {select(listed, in.row_of(owner), -1), select(listed, position, 0)};
  return s;
}

}  // namespace nearkit::algorithms
