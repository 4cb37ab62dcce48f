#include "jobs/prepared/running_sums.h"

#include "data/lists.h"
#include "sums/limbs.h"

namespace nearkit::detail {
namespace {

/// A row adds up to four digits of this many bits to a limb, which leaves room for kRowsPerCarry rows.
constexpr int kLimbBits = 44;
constexpr int kLowestLimb = -25, kLimbs = 47;

/// The lowest limb is short, since no float64 is finer.
int exponent_of(int limb) { return std::max(limb * kLimbBits, kFinestExponent); }

int limb_of(int exponent) {
  return (std::max(exponent, kFinestExponent) - kLowestLimb * kLimbBits) / kLimbBits + kLowestLimb;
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
    for (int i = 0; i < kLimbs; ++i) made[i] = std::ldexp(1.0, exponent_of(kLowestLimb + i));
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
  for (int64_t first = 0; first < k_; first += step) {
    const int64_t count = std::min(step, k_ - first);
    quotients({shape(used_, first, count), all_rows(count), used_.units(), unit_weights(count), std::span(zeros, count),
               Array::matrix(sums + first * cols_, count, cols_), Array::matrix(low_parts, count, cols_)});
  }
}

}  // namespace nearkit::detail
