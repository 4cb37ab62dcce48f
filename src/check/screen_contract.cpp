#include "check/screen_contract.h"

#include "check/ordered_sum.h"

namespace nearkit::check {
namespace {

/// The lower bound for no center at all: finite, and beyond any true distance.
constexpr Interval kOutOfReach{0x1p60, 0x1p65};

struct Pair {
  double distance;
  Interval lower, upper;
};

/// The squared distances that the 8-bit inputs leave possible. With X and C for the 8-bit vectors,
/// x.c - X.C = (x - X).C + x.(c - C), and the Cauchy-Schwarz inequality bounds both terms.
Interval possible_squares(const ByteInputs& in, int64_t row, int64_t center, double row_norm, double center_norm) {
  const auto term = [&](int64_t col) {
    return in.rows.integers.at<int16_t>(col, row) * in.centers.integers.at<int16_t>(col, center);
  };
  const double dot = ordered_sum(in.rows.integers.extent(0), false, term);
  const double step = in.centers.steps(center);
  const double middle = row_norm + center_norm - 2 * dot * in.rows.steps(row) * step;
  const double doubt =
      2 * step * (in.rows.residuals(row) * in.largest_norm + std::sqrt(row_norm) * in.largest_residual);
  return {middle - doubt, middle + doubt};
}

std::vector<Pair> pairs_of(const ScreenContract& screen, int64_t row) {
  const double row_norm = squared_length(screen.rows, row);
  // Differences have no slack to spare for the rounding that centered the two vectors, so they add it themselves.
  const double centering = screen.differences ? std::sqrt(row_norm) * 0x1p-23 : 0;
  const double needed = screen.margin + centering - 2 * screen.least_length;
  const double allowed = (screen.margin + 3 * centering) * (1 + 0x1p-18) + 2 * screen.least_length;
  std::vector<Pair> pairs(screen.centers.extent(1));
  for (int64_t center = 0; center < screen.centers.extent(1); ++center) {
    double square = 0, center_norm = 0;
    for (int64_t col = 0; col < screen.rows.extent(0); ++col) {
      const double x = screen.rows.at<float>(col, row), c = screen.centers.at<float>(col, center);
      square += (x - c) * (x - c);
      center_norm += c * c;
    }
    // Rounding may move the square by the slack, and the kernel then moves it by as much again to be safe.
    double room = 2 * screen.slack * (screen.differences ? square : row_norm + center_norm);
    room += screen.key_rounding * (square + room);
    // In place of a center's length, the 16-bit screen takes what the row's length and the distance allow.
    const double assumed = std::min(screen.largest_center, 2.5 * (row_norm + square));
    const double upper_room = 2.01 * screen.slack * std::max(assumed - center_norm, 0.0);
    Interval squares{square, square};
    if (screen.bytes) {
      const Interval possible = possible_squares(*screen.bytes, row, center, row_norm, center_norm);
      squares = {std::min(square, possible.least), std::max(square, possible.most)};
      room += (possible.most - possible.least) * screen.bytes->inflation;
    }
    pairs[center] = {std::sqrt(square),
                     {root(squares.least - room) * (1 - 0x1p-18) - allowed, root(squares.least) - needed},
                     {root(squares.most) + needed, root(squares.most + room + upper_room) * (1 + 0x1p-18) + allowed}};
  }
  return pairs;
}

}  // namespace

double squared_length(const Tensor& vectors, int64_t row) {
  return ordered_sum(vectors.extent(0), false, [&](int64_t col) { return square(vectors(col, row)); });
}

void ScreenContract::compare_nearest(Tally& tally, const Tensor& position, const Tensor& upper, const Tensor& lower,
                                     const Tensor& second) const {
  for (int64_t row = 0; row < rows.extent(1); ++row) {
    const int32_t found = position.at<int32_t>(row);
    tally.within(found, 0, static_cast<double>(centers.extent(1) - 1), "position", row);
    if (found < 0 || found >= centers.extent(1)) continue;

    const std::vector<Pair> pairs = pairs_of(*this, row);
    Interval others = kOutOfReach;
    for (int64_t center = 0; center < centers.extent(1); ++center) {
      if (center != found) others.lower_to(pairs[center].lower);
    }
    const Pair& own = pairs[found];
    tally.within(upper(row), own.upper.least, own.upper.most, "upper", row);
    // The best center's lower bound is the lowest, so it holds for all of them.
    tally.within(lower(row), own.lower.least, std::min(own.lower.most, others.most), "lower", row);
    tally.within(second(row), others.least, others.most, "second", row);
    if (upper(row) < second(row)) {
      tally.same_integer(found, std::ranges::min_element(pairs, {}, &Pair::distance) - pairs.begin(), "position", row);
    }
  }
}

void ScreenContract::for_lower_bounds(int64_t padded,
                                      const std::function<void(int64_t, int64_t, Interval)>& visit) const {
  for (int64_t row = 0; row < rows.extent(1); ++row) {
    const std::vector<Pair> pairs = pairs_of(*this, row);
    for (int64_t center = 0; center < padded; ++center) {
      visit(row, center, center < centers.extent(1) ? pairs[center].lower : kOutOfReach);
    }
  }
}

void ScreenContract::compare_lower_bounds(Tally& tally, int64_t padded,
                                          const std::function<double(int64_t, int64_t)>& lower) const {
  for_lower_bounds(padded, [&](int64_t row, int64_t center, Interval allowed) {
    tally.within(lower(row, center), allowed.least, allowed.most, "lower", row, center);
  });
}

}  // namespace nearkit::check
