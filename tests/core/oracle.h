// What every result should be, in plain loops that share no code with the library.
#pragma once

#include <cstdint>
#include <vector>

#include "nearkit/nearkit.h"

namespace nearkit::test {

using Table = Matrix<double>;

namespace oracle {

/// Exact sums are handed out in 113 bits, rounded to odd, so that rounding them to float64 rounds only once.
#ifdef __x86_64__
using Quad = __float128;
#else
using Quad = long double;
#endif

/// No weights means 1 each, here and below.
AssignResult assign(const Table& data, const Table& centers, const std::vector<double>& weights = {},
                    Metric metric = Metric::l2);

Table pairwise(const Table& a, const Table& b, Metric metric);
NearestResult nearest(const Table& base, const Table& queries, int64_t k, Metric metric);

/// Each query's rows up to k and the radius. Without queries they are the base's own rows. No mask allows all.
WithinResult neighbors(const Table& base, const Table* queries, int64_t k, double radius, Metric metric,
                       const std::vector<uint8_t>& allowed = {});

struct Sums {
  std::vector<Quad> sums, weights;  // sums[label * cols + col].
  std::vector<int64_t> counts;
};
Sums aggregate(const Table& data, const std::vector<int32_t>& labels, int64_t k, const std::vector<double>& weights);

/// Lloyd's algorithm. Of the options it reads the metric and the stopping rules.
KMeansResult lloyd(const Table& data, const Table& start, const std::vector<double>& weights,
                   const KMeansOptions& options);

/// Running sums in the documented order: blocks of 32 segments of 32 values.
std::vector<double> scan(const std::vector<double>& values);

/// The Euclidean distance, not squared, in 64-bit precision and without underflow.
long double true_distance(const Table& a, int64_t a_row, const Table& b, int64_t b_row);

}  // namespace oracle
}  // namespace nearkit::test
