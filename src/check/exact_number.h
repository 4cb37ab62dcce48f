// Sums of products without any rounding, for the references of the fixed-point kernels.
#pragma once

#include <array>

#include "check/tensor.h"

namespace nearkit::check {

/// The driver's limbs have so many bits for a million rows, and for a few.
constexpr int kLimbBits = 43, kMostLimbBits = 50;

/// The exponent of the lowest set bit of a finite value other than 0.
int lowest_bit(double value);

/// Every value is a multiple of 2^first, and below 2^second.
std::pair<int, int> bit_range(const Tensor& values);

/// The powers of two that `limbs` limbs count, and the next.
Tensor make_units(int lowest, int limb_bits, int64_t limbs);

/// Those that hold every digit of sums of values in a bit_range.
Tensor units_for(std::pair<int, int> range, int limb_bits);

/// The units of a stack, as (limb, problem), where each problem has `factor` times those of the one before.
Tensor stacked_units(const Tensor& first, int64_t problems, double factor);

/// Holds multiples of 2^-640 below 2^512.
class ExactNumber {
 public:
  /// Adds a * b * times, for |times| below 2^20. A product that is out of range makes the number NaN.
  void add_product(double a, double b, int64_t times = 1);
  /// Adds count * unit, where the unit is a power of two.
  void add_units(int64_t count, double unit);

  /// Adds count(limb) of each of the units but the last, which make_units has beyond the limbs.
  void add_limbs(const Tensor& units, const auto& count) {
    for (int64_t limb = 0; limb + 1 < units.extent(0); ++limb) add_units(count(limb), units(limb));
  }

  /// Within a few roundings of the number, and 0 only if it is.
  [[nodiscard]] double approximate() const;

 private:
  __extension__ using Wide = __int128;
  static constexpr int kDigitBits = 32, kDigits = 42, kLowestExponent = -640;

  void add(Wide integer, int exponent);

  std::array<Wide, kDigits> digits_{};  // Carries wait until the number is read.
  bool valid_ = true;
};

}  // namespace nearkit::check
