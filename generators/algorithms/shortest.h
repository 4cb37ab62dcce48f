// Each query's nearest few among a short list of candidates, by float64 distance and then by position in the list.
//
// Distance and position are packed into one 63-bit key, so that selecting needs only minima and maxima. The position
// takes `shift` bits, which leaves the distance all its digits and a window of 2^(11 - shift) - 1 binary orders. A
// distance below the window counts as its lower end, and one at or above its upper end as absent.
#pragma once

#include <bit>
#include <limits>
#include <vector>

#include "algorithms/common.h"

namespace nearkit::algorithms {

/// groups(field, group) describes the list of each `tile` consecutive queries. The window's ends are float64 bits.
enum GroupField { kFirst, kPanels, kShift, kWindowLow, kWindowHigh };

struct ShortestInputs {
  ImageParam queries, candidates;  // (row, col) and (position, col), of two or three columns.
  ImageParam groups;
  Expr most_panels;  // No list has more panels.
  /// With `resume`, the search goes on behind each query's neighbour of this distance and position.
  Func last_distances, last_positions;
  Expr resume;
  Type key;
  int tile_rows, panel_size, slots;
};

/// shortest(row, lane) = {distance, position} of the lane-th nearest. An absent one has the largest float64 for its
/// distance and any position.
struct Shortest {
  Func keys{"keys"}, sorted{"sorted"}, top{"top"}, shortest{"shortest"};
  RDom panels;
  Expr planar, resume;
  int slots = 0;
};

using Keys = std::vector<Expr>;

/// Batcher's odd-even merge of two sorted lists of any lengths.
inline Keys merged(const Keys& a, const Keys& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  if (a.size() == 1 && b.size() == 1) return {min(a[0], b[0]), max(a[0], b[0])};
  const auto alternate = [](const Keys& keys, size_t first) {
    Keys picked;
    for (size_t i = first; i < keys.size(); i += 2) picked.push_back(keys[i]);
    return picked;
  };
  const Keys even = merged(alternate(a, 0), alternate(b, 0)), odd = merged(alternate(a, 1), alternate(b, 1));
  Keys all{even[0]};
  for (size_t i = 0; all.size() < a.size() + b.size(); ++i) {
    if (i < odd.size() && i + 1 < even.size()) {
      all.insert(all.end(), {min(odd[i], even[i + 1]), max(odd[i], even[i + 1])});
    } else {
      all.push_back(i < odd.size() ? odd[i] : even[i + 1]);
    }
  }
  return all;
}

inline Keys sorted(const Keys& keys) {
  if (keys.size() == 1) return keys;
  const auto middle = keys.begin() + std::ssize(keys) / 2;
  return merged(sorted({keys.begin(), middle}), sorted({middle, keys.end()}));
}

inline Shortest shortest_distances(const ShortestInputs& in) {
  const Expr listed = extent(in.candidates);
  Shortest s{
      .panels = RDom(0, in.most_panels), .planar = extent(in.queries, 1) == 2, .resume = in.resume, .slots = in.slots};
  const auto field = [&](GroupField name) { return in.groups(static_cast<int>(name), row / in.tile_rows); };
  const auto bits = [](const Expr& e) { return reinterpret<uint64_t>(e); };
  const auto as_key = [&](const Expr& e) { return reinterpret(in.key, e); };
  const Expr first = cast<int>(field(kFirst)), shift = bits(field(kShift)) & 15;
  const Expr low = bits(field(kWindowLow)), high = bits(field(kWindowHigh));
  const Expr none = as_key(Expr(std::bit_cast<int64_t>(std::numeric_limits<double>::max())));
  const auto key_of = [&](const Expr& distance, const Expr& position) {
    const Expr within = bits(max(min(as_key(distance), as_key(high)), as_key(low)));
    return as_key((within << shift) + (cast<uint64_t>(position) - (low << shift)));
  };

  const Expr start = unsafe_promise_clamped(first + panel * in.panel_size, 0, listed - in.panel_size);
  const auto square = [&](const Expr& c) {
    const Expr difference = strict_float(in.queries(row, c) - in.candidates(start + center, c));
    return strict_float(difference * difference);
  };
  const Expr in_plane = strict_float(square(0) + square(1));
  const Expr distance = select(s.planar, in_plane, strict_float(in_plane + square(extent(in.queries, 1) - 1)));
  const Expr key = key_of(distance, panel * in.panel_size + center);
  const Expr last = key_of(in.last_distances(row), (in.last_positions(row) - first) & ((1 << cast<int>(shift)) - 1));
  s.keys(row, center, panel) = select(in.resume && key <= last, none, key);

  Keys of_panel;
  for (int i = 0; i < in.panel_size; ++i) of_panel.emplace_back(s.keys(row, i, panel));
  s.sorted(row, panel) = Tuple(sorted(of_panel));

  s.panels.where(s.panels < cast<int>(field(kPanels)));
  s.top(row) = Tuple(Keys(in.slots, none));
  Keys lowest = merged(Tuple(s.top(row)).as_vector(), Tuple(s.sorted(row, s.panels)).as_vector());
  lowest.resize(in.slots);
  s.top(row) = Tuple(lowest);

  const Expr found = bits(mux(lane, Tuple(s.top(row)))), found_bits = (found >> shift) + low;
  s.shortest(row, lane) = {reinterpret<double>(select(found_bits < high, found_bits, bits(none))),
                           first + (cast<int>(found) & ((1 << cast<int>(shift)) - 1))};
  return s;
}

}  // namespace nearkit::algorithms
