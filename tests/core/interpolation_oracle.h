// Neighbours and interpolation by looking at every point, and the awkward sets of points to try them on.
#pragma once

#include "nearkit/interpolate.h"
#include "samples.h"

namespace nearkit::test {

namespace oracle {

/// A query's k nearest as (distance, index), in order. The distances are squared, or under lonlat kilometers.
std::vector<std::pair<double, int64_t>> closest(const Table& points, const Table& queries, int64_t query, int64_t k,
                                                bool lonlat = false);

/// A row for each query, NaN where nothing is in range. Classes come as float64.
Table interpolate(const Table& points, const Table& values, const Table& queries, const InterpolateOptions& options);

Table cell_centers(int64_t width, int64_t height, const Bounds& bounds);

}  // namespace oracle

enum class Scatter {
  uniform,
  lattice,   // Shuffled multiples of 0.2, so that distances tie or differ only by rounding.
  halves,    // Multiples of a half, with exact ties and some repeats.
  clusters,  // Of sizes from 1e-12 to 1.
  repeats,   // Nine places.
  line,
  circle,
  doubling,  // Every point twice as far out as the last.
};
constexpr int kScatters = 8;

/// Within about 10 of the origin, and then scaled and moved.
Table scatter(Dice& dice, Scatter kind, int64_t rows, int64_t cols, double scale = 1, double offset = 0);

}  // namespace nearkit::test
