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

/// Moves the records on one side of a plane to the front, and returns how many they are. Equal points stay together,
/// so the result is 0 when all are equal. `depth` counts the cuts before this one.
template <int D>
size_t cut(std::span<Record<D>> records, int depth);

/// A run of records, and where it was cut, the place of its two adjacent children.
struct Piece {
  int32_t begin = 0, end = 0, children = 0, depth = 0;
};

/// Cuts on all threads until the pieces have at most `grain` records, or only equal ones. The whole comes first.
template <int D>
std::vector<Piece> cut_up(Context& context, std::span<Record<D>> records, int grain);

}  // namespace nearkit::detail
