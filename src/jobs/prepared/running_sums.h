// Exact sums of values whose range is not known beforehand. The limbs lie on one fixed grid, and only those that the
// values have reached are in use.
#pragma once

#include "data/range.h"
#include "runtime/storage.h"

namespace nearkit::detail {

class RunningSums {
 public:
  /// No value or weight may be larger, so that the top limbs of their products fit in float64.
  static constexpr double kLargest = 1e130;
  /// carry() is due before more rows than this have been added.
  static constexpr int64_t kRowsPerCarry = 1 << 16;
  /// It counts the smallest float64.
  static constexpr int kFinestLimb = -25;

  /// The limbs from `low` up to, and without, `high`. Limb 0 counts ones.
  struct Window {
    int low = 0, high = 0;

    /// Those for the products of a value and a weight in these ranges.
    static Window of(const Range& values, const Range& weights = {1, 0});
    [[nodiscard]] bool empty() const { return low == high; }
    [[nodiscard]] Window joined(const Window& other) const;
    /// Whether it has digits below the smallest float64, which the kernels cannot take. And the same without those.
    [[nodiscard]] bool underflows() const { return low < kFinestLimb; }
    [[nodiscard]] Window without_underflow() const { return {std::max(low, kFinestLimb), high}; }
    /// The value of 1 in each limb, and in one more above.
    [[nodiscard]] std::span<const double> units() const;
    bool operator==(const Window&) const = default;
  };

  RunningSums(int64_t k, int64_t cols) : k_(k), cols_(cols) {}

  /// Makes room, so that opening any part of the window allocates nothing. Room that is never opened is not touched.
  void reserve(Window window);
  void reserve_as(const RunningSums& other) { grow(other.room_); }

  /// The reserved limbs as the aggregate kernel takes them.
  Array open(Window window);
  /// In place of that kernel, for an open window that underflows.
  void add_product(int64_t label, int64_t col, double value, double weight);
  /// The first of k * cols counts of ones.
  int64_t* ones();

  /// Leaves each sum in the one form that its value has.
  void carry();
  void add(const RunningSums& other);
  void clear() { used_ = {}; }

  /// Writes the k * cols sums, rounded once.
  void read(Target target, double* sums);

 private:
  void grow(Window wanted);
  void use(Window wanted);
  [[nodiscard]] int64_t* limb(int index) const { return &limbs_[(index - room_.low) * k_ * cols_]; }
  [[nodiscard]] Array shape(Window window, int64_t first_label, int64_t labels) const;

  int64_t k_, cols_;
  Recycler* recycler_ = Recycler::current();
  Window room_, used_;       // The highest limb of each is for carries alone.
  Storage<int64_t> limbs_;   // [limb][label][col]
  Storage<double> scratch_;  // Of read().
};

}  // namespace nearkit::detail
