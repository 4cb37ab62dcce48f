// What a case is built from: a kernel, a shape and a source of values.
#pragma once

#include <array>
#include <string>

#include "check/case.h"

namespace nearkit::check {

/// Every size is at least 1. A case ignores the sizes that its kernel lacks, and pads the others as the driver does.
struct Shape {
  int64_t rows = 1, cols = 1, centers = 1;

  /// Such as "512x8x64".
  [[nodiscard]] std::string name() const;
};

enum class Values {
  spread,  // Bell-shaped around 0.
  ties,    // A few small integers.
  offset,  // Close together and far from 0, so that sums cancel.
  ragged,  // Exponents far apart, or the ends of an integer type.
};

inline constexpr std::array kAllValues{Values::spread, Values::ties, Values::offset, Values::ragged};

struct Inputs {
  Shape shape;
  Values values = Values::spread;
  /// Leaves gaps between rows, shuffles lists, and moves arguments that are mostly 0 or 1 off those values.
  bool irregular = false;
  uint64_t seed = 0;

  [[nodiscard]] std::string name() const;
};

/// SplitMix64, so that a failing case can be built again with any standard library.
uint64_t next_bits(uint64_t& state);

struct Setup : Inputs {
  detail::CompiledKernel kernel;
  ElementType type;
  std::string_view variant;
  uint64_t state = seed;

  [[nodiscard]] Call call(const auto&... arguments) const { return Call{kernel}.with(arguments...); }

  /// The shape's rows in whole tiles of the kernel, and its centers in whole panels.
  [[nodiscard]] int64_t padded_rows() const { return detail::round_up(shape.rows, kernel.parameter("tile")); }
  [[nodiscard]] int64_t padded_centers() const { return detail::round_up(shape.centers, kernel.parameter("panel")); }

  uint64_t bits() { return next_bits(state); }
  int64_t below(int64_t limit) { return static_cast<int64_t>(bits() % static_cast<uint64_t>(limit)); }
  /// From 0 up to 1.
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  /// A value of the chosen kind that suits the type. A ragged float's exponent is within `exponent_range` of 0.
  double value(ElementType element_type, int exponent_range = 12);

  /// Unset runs of `cols` elements, with gaps between them if irregular.
  [[nodiscard]] Tensor matrix(ElementType element_type, int64_t cols, int64_t rows) const;
  /// The same, filled with values.
  Tensor data(ElementType element_type, int64_t cols, int64_t rows, int exponent_range = 12);

  /// The problems of a stack, and a number of them that share out a count evenly.
  int32_t problems() { return irregular ? static_cast<int32_t>(1 + below(3)) : 1; }
  [[nodiscard]] int32_t problems_in(int64_t count) const {
    return !irregular ? 1 : count % 3 == 0 ? 3 : count % 2 == 0 ? 2 : 1;
  }

  /// How many rows to store, so that a list of shape.rows of them need not be the whole.
  [[nodiscard]] int64_t stored_rows() const { return irregular ? shape.rows * 2 / 3 + 2 : shape.rows; }
  /// A list of shape.rows of the stored rows.
  Tensor row_list();
  /// The same, but if irregular some entries are -1, for no row.
  Tensor row_list_with_holes();
  /// A center for each row.
  Tensor labels();
  /// Below 2, as the driver scales them.
  Tensor weights(int64_t count);
};

}  // namespace nearkit::check
