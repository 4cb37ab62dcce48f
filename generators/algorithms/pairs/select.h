// The steps that go through each row's stretch of a list, to find its nearest center.
#pragma once

#include "algorithms/pairs/refine.h"
#include "algorithms/running_sums.h"

namespace nearkit::algorithms {

/// The arrays hold `size` entries of the list, from `first` on. A row whose pairs are not all among them has none here.
struct ListWindow {
  ImageParam ends;
  Expr first, size;
};

/// stretch(row) is {where the row's pairs begin in the arrays, how many they are}, and `entry` runs through them.
struct RowPairs {
  Func stretch{"stretch"};
  RDom pairs;
  Expr entry;
};

inline RowPairs row_pairs(const ListWindow& window) {
  RowPairs s{.pairs = RDom(0, window.size), .entry = {}};
  const Expr begin = sum_before(window.ends, row) - window.first, end = window.ends(row) - window.first;
  const Expr whole = begin >= 0 && end <= window.size;
  s.stretch(row) = {cast<int32_t>(select(whole, begin, 0)), cast<int32_t>(select(whole, end - begin, 0))};
  s.pairs.where(s.pairs < s.stretch(row)[1]);
  s.entry = clamp(s.stretch(row)[0] + s.pairs, 0, window.size - 1);
  return s;
}

/// A row's result, and what is kept on the way through its pairs.
struct RowSelection {
  Func running{"running"}, result{"result"};
  RowPairs own;
};

/// The result is a limit within which a row's pairs need float64. It is -far() if only one can be the nearest.
inline RowSelection find_ties(const ListWindow& window, const ImageParam& lower, const ImageParam& upper) {
  RowSelection s{.own = row_pairs(window)};
  s.running(row) = {far(), far(), kUnbounded};
  const Expr lowest = s.running(row)[0], second = s.running(row)[1], least_upper = s.running(row)[2];
  const Expr bound = lower(s.own.entry);
  s.running(row) = {min(lowest, bound), min(second, max(lowest, bound)), min(least_upper, upper(s.own.entry))};
  s.result(row) = select(second <= least_upper, least_upper, -far());
  return s;
}

/// The result is the row's nearest center, and the first on a tie. A row without pairs keeps its label.
inline RowSelection select_nearest(const ListWindow& window, const ImageParam& centers, const ImageParam& lower,
                                   const ImageParam& distances, const ImageParam& limits, const ImageParam& labels) {
  RowSelection s{.own = row_pairs(window)};
  const Expr tied = limits(min(row, extent(limits) - 1)) >= 0;
  const Expr key = select(tied, distances(s.own.entry), f64(lower(s.own.entry)));
  s.running(row) = {unconfirmed(), labels(row)};
  s.running(row) = select(key < s.running(row)[0], Tuple(key, centers(s.own.entry)), Tuple(s.running(row)));
  s.result(row) = s.running(row)[1];
  return s;
}

}  // namespace nearkit::algorithms
