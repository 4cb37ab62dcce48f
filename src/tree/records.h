// Points of two or three dimensions, and the cuts that sort both the known points and the queries by place.
#pragma once

#include <cmath>
#include <vector>

#include "runtime/context.h"
#include "tree/box.h"

namespace nearkit::detail {

template <int D>
struct Record {
  Point<D> at;
  int64_t index;
};

template <int D>
Box<D> box_around(std::span<const Record<D>> records) {
  Box<D> box{records[0].at, records[0].at};
  for (const Record<D>& record : records) box.include({record.at, record.at});
  return box;
}

/// Without a branch, since either side is as likely.
template <int D>
size_t move_below(std::span<Record<D>> records, int axis, double plane) {
  size_t front = 0;
  for (Record<D>& record : records) {
    const bool below = record.at[axis] < plane;
    std::swap(record, records[front]);
    front += below ? 1 : 0;
  }
  return front;
}

template <int D>
size_t cut_at_median(std::span<Record<D>> records) {
  const Box<D> box = box_around<D>(records);
  if (box.low == box.high) return 0;
  const int axis = box.longest_side();
  const auto middle = records.begin() + std::ssize(records) / 2;
  std::nth_element(records.begin(), middle, records.end(),
                   [=](const Record<D>& a, const Record<D>& b) { return a.at[axis] < b.at[axis]; });
  return move_below(records, axis, std::max(middle->at[axis], std::nextafter(box.low[axis], HUGE_VAL)));
}

/// Moves the records on one side of a plane to the front, and returns how many they are. Equal points stay together,
/// so the result is 0 when all are equal. `depth` counts the cuts before this one.
template <int D>
size_t cut(std::span<Record<D>> records, int depth) {
  // Cuts at the mean of a sample part clusters well and cost little, but can be lopsided again and again. From this
  // depth on they are made at the median.
  constexpr int kMedianDepth = 40;
  if (depth >= kMedianDepth) return cut_at_median(records);
  const int samples = records.size() > 512 ? 64 : 16;
  Box<D> box{records[0].at, records[0].at};
  Point<D> sum{};
  uint32_t phase = 0;
  for (int i = 0; i < samples; ++i) {
    // Steps of the golden ratio do not fall in with the rows of a lattice.
    phase += 0x9e3779b9;
    const Point<D>& at = records[phase * records.size() >> 32].at;
    box.include({at, at});
    for (int d = 0; d < D; ++d) sum[d] += at[d];
  }
  const int axis = box.longest_side();
  const size_t front = move_below(records, axis, sum[axis] / samples);
  return front > 0 && front < records.size() ? front : cut_at_median(records);
}

/// A run of records, and where it was cut, the place of its two adjacent children.
struct Piece {
  int32_t begin = 0, end = 0, children = 0, depth = 0;
};

/// Cuts on all threads until the pieces have at most `grain` records, or only equal ones. The whole comes first.
template <int D>
std::vector<Piece> cut_up(Context& context, std::span<Record<D>> records, int grain) {
  std::vector<Piece> pieces{{.end = static_cast<int32_t>(records.size())}};
  for (size_t level = 0; level < pieces.size();) {
    std::vector<int32_t> fronts(pieces.size() - level);
    context.parallel(std::ssize(fronts), [&](int64_t i, int) {
      const Piece& piece = pieces[level + i];
      const int size = piece.end - piece.begin;
      if (size > grain) fronts[i] = static_cast<int32_t>(cut(records.subspan(piece.begin, size), piece.depth));
    });
    for (const int32_t front : fronts) {
      const Piece piece = pieces[level++];
      if (front == 0) continue;
      pieces[level - 1].children = static_cast<int32_t>(pieces.size());
      pieces.push_back({piece.begin, piece.begin + front, 0, piece.depth + 1});
      pieces.push_back({piece.begin + front, piece.end, 0, piece.depth + 1});
    }
  }
  return pieces;
}

}  // namespace nearkit::detail
