// Seeded inputs, the same with any standard library.
#pragma once

#include <initializer_list>
#include <random>
#include <string>

#include "storage.h"

namespace nearkit::test {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  /// From `low` to `high`, both included.
  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(engine_() % (high - low + 1)); }
  /// From -1 to 1.
  double noise() { return static_cast<double>(engine_() >> 10) * 0x1p-53 - 1; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

 private:
  std::mt19937_64 engine_;
};

enum class Pattern {
  blobs,           // Within 0 to 255, so that every element type shows them.
  noise,           // Uniform from -100 to 100.
  lattice,         // 0, 1 and 2: ties everywhere.
  few_rows,        // Seven distinct rows.
  offset,          // Noise, far from the origin.
  uneven_columns,  // Two values a million apart in the first column, and small noise in all.
  heavy_tails,
  outlier,  // Blobs, and one value of 1e150.
  tiny,     // Squares are subnormal or zero, and the values may be.
  huge,
};
constexpr int kPatterns = 10;

Table make_table(Dice& dice, Pattern pattern, int64_t rows, int64_t cols);
Table make_table(uint64_t seed, Pattern pattern, int64_t rows, int64_t cols);

/// A table of one column.
inline Table column(const std::vector<double>& values) { return {std::ssize(values), 1, values}; }

Table first_rows(const Table& table, int64_t count);

/// Some are 0, but not the first. They are integers, fractions, or spread over 200 binary orders.
std::vector<double> make_weights(Dice& dice, int64_t rows);

/// A case for a property test. The shape favours the edges of tiles and blocks.
struct Problem {
  Table data, centers;
  std::vector<double> weights;
  Metric metric;
  Stored stored;
  int threads;
  std::string description;
};

/// rows * k * (cols + 8) stays near or below `work`, and k is at most the number of rows.
Problem make_problem(uint64_t seed, int64_t work);

}  // namespace nearkit::test
