#include "jobs/prepared/running_sums.h"

#include <bit>

#include "data/lists.h"
#include "sums/limbs.h"

namespace nearkit::detail {
namespace {

/// A row adds up to four digits of this many bits to a limb, which leaves room for kRowsPerCarry rows.
constexpr int kLimbBits = 44;
/// The limbs reach from the product of two of the smallest float64 values to that of two of the largest that are taken.
constexpr int kFinestLimb = RunningSums::kFinestLimb, kLowestLimb = 2 * kFinestLimb, kLimbs = 72;

/// The finest limb is short, so that its unit is a float64.
constexpr int exponent_of(int limb) {
  return limb > kFinestLimb ? limb * kLimbBits : kFinestExponent + (limb - kFinestLimb) * kLimbBits;
}

int limb_of(int exponent) {
  const int limb = (exponent - kLowestLimb * kLimbBits) / kLimbBits + kLowestLimb;
  return exponent < exponent_of(limb) ? limb - 1 : limb;
}

constexpr std::array<int, kLimbs> kExponents = [] {
  std::array<int, kLimbs> made{};
  for (int i = 0; i < kLimbs; ++i) made[i] = exponent_of(kLowestLimb + i);
  return made;
}();

/// The magnitude of a value that is not 0, as an odd integer and an exponent.
std::pair<uint64_t, int> odd_part(double value) {
  int exponent = 0;
  const auto digits = static_cast<uint64_t>(std::frexp(std::abs(value), &exponent) * 0x1p53);
  return {digits >> std::countr_zero(digits), exponent - 53 + std::countr_zero(digits)};
}

RunningSums::Window with_carry(RunningSums::Window window) { return {window.low, window.high + 1}; }

}  // namespace

RunningSums::Window RunningSums::Window::of(const Range& values, const Range& weights) {
  const int high = limb_of(values.top() + weights.top() + kHeadroomBits - 1) + 1;
  return {std::min(limb_of(values.finest + weights.finest), high - 1), high};
}

RunningSums::Window RunningSums::Window::joined(const Window& other) const {
  return empty() ? other : other.empty() ? *this : Window{std::min(low, other.low), std::max(high, other.high)};
}

std::span<const double> RunningSums::Window::units() const {
  static const std::array<double, kLimbs> all = [] {
    std::array<double, kLimbs> made{};
    for (int i = 0; i < kLimbs; ++i) made[i] = std::ldexp(1.0, kExponents[i]);
    return made;
  }();
  return std::span(all).subspan(low - kLowestLimb, high - low + 1);
}

void RunningSums::reserve(Window window) { grow(with_carry(window)); }

void RunningSums::grow(Window wanted) {
  wanted = wanted.joined(room_);
  if (wanted == room_) return;
  const int64_t size = k_ * cols_;
  const Recycler::Use own(recycler_);
  Storage<int64_t> larger((wanted.high - wanted.low) * size);
  for (int i = used_.low; i < used_.high; ++i) std::copy_n(limb(i), size, &larger[(i - wanted.low) * size]);
  limbs_ = std::move(larger);
  room_ = wanted;
}

void RunningSums::use(Window wanted) {
  wanted = wanted.joined(used_);
  for (int i = wanted.low; i < wanted.high; ++i) {
    if (i < used_.low || i >= used_.high) std::fill_n(limb(i), k_ * cols_, 0);
  }
  used_ = wanted;
}

Array RunningSums::shape(Window window, int64_t first_label, int64_t labels) const {
  return {limb(window.low) + first_label * cols_, {{cols_}, {window.high - window.low, k_ * cols_}, {labels, cols_}}};
}

Array RunningSums::open(Window window) {
  use(with_carry(window));
  return shape(window, 0, k_);
}

void RunningSums::add_product(int64_t label, int64_t col, double value, double weight) {
  if (value == 0 || weight == 0) return;
  __extension__ using Wide = unsigned __int128;
  const auto [x, x_exponent] = odd_part(value);
  const auto [w, w_exponent] = odd_part(weight);
  Wide rest = Wide{x} * w;
  for (int at = x_exponent + w_exponent, i = limb_of(at); rest != 0; at = exponent_of(++i)) {
    const int bits = exponent_of(i + 1) - at;
    const int64_t digit = static_cast<int64_t>(rest & ((Wide{1} << bits) - 1)) << (at - exponent_of(i));
    limb(i)[label * cols_ + col] += value < 0 ? -digit : digit;
    rest >>= bits;
  }
}

int64_t* RunningSums::ones() {
  open({0, 1});
  return limb(0);
}

void RunningSums::carry() {
  for (int i = used_.low; i + 1 < used_.high; ++i) {
    const int bits = exponent_of(i + 1) - exponent_of(i);
    int64_t *digits = limb(i), *above = limb(i + 1);
    for (int64_t at = 0, size = k_ * cols_; at < size; ++at) {
      const int64_t carried = (digits[at] + (int64_t{1} << (bits - 1))) >> bits;
      digits[at] -= carried << bits;
      above[at] += carried;
    }
  }
}

void RunningSums::add(const RunningSums& other) {
  carry();
  use(other.used_);
  for (int i = other.used_.low; i < other.used_.high; ++i) {
    std::transform(limb(i), limb(i) + k_ * cols_, other.limb(i), limb(i), std::plus());
  }
  carry();
}

void RunningSums::read(Target target, double* sums) {
  const int64_t step = std::clamp<int64_t>(kMaxBlockRows / cols_, 1, k_);
  double *zeros = scratch_.reserve(step * (1 + cols_), 0.0), *low_parts = zeros + step;
  if (used_.empty()) {
    std::fill_n(sums, k_ * cols_, 0);
    return;
  }
  carry();
  const Kernel<kernels::Quotients> quotients(target, ElementType::int64);
  const auto exponents = std::span(kExponents).subspan(used_.low - kLowestLimb, used_.high - used_.low);
  const auto round_slowly = [&](int64_t at) { sums[at] = rounded_sum(limb(used_.low) + at, k_ * cols_, exponents); };
  if (used_.underflows()) {
    for (int64_t at = 0; at < k_ * cols_; ++at) round_slowly(at);
    return;
  }
  for (int64_t first = 0; first < k_; first += step) {
    const int64_t count = std::min(step, k_ - first);
    quotients({shape(used_, first, count), all_rows(count), used_.units(), unit_weights(count), std::span(zeros, count),
               Array::matrix(sums + first * cols_, count, cols_), Array::matrix(low_parts, count, cols_)});
    for (int64_t i = 0; i < count * cols_; ++i) {
      if (is_near_tie(sums[first * cols_ + i], low_parts[i])) round_slowly(first * cols_ + i);
    }
  }
}

}  // namespace nearkit::detail
