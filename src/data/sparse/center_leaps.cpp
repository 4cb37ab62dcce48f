#include "data/sparse/center_leaps.h"

#include <bit>
#include <numeric>

#include "data/ordered_sum.h"

namespace nearkit::detail {
namespace {

constexpr int kFractionBits = 52;

/// A raise that changes any exponent. It marks the squares that have to be added for real.
constexpr uint64_t kStop = uint64_t{1} << kFractionBits;

/// The tables wrap around, but the difference over this many places is exact.
constexpr int32_t kLongestLeap = 8 * 4095;

/// Beyond its first two, a center's tables take at most this many words.
constexpr int64_t kTableWords = 1 << 19;

uint64_t bits_of(double value) { return std::bit_cast<uint64_t>(value); }

/// The least raise that changes the exponent.
uint64_t headroom(uint64_t bits) { return kStop - bits % kStop; }

}  // namespace

void CenterLeaps::set_center(const double* center, int64_t cols) {
  center_ = center;
  const int64_t room = round_up(cols, kSums) + kSums;
  int32_t* places = places_.reserve(cols);
  double *squares = squares_.reserve(room), *leading = leading_.reserve(room);
  std::array<int32_t, kSums> next{};
  std::iota(next.begin(), next.end(), 0);
  for (int64_t col = 0; col < cols; ++col) {
    int32_t& place = next[col % kSums];
    places[col] = place;
    squares[place] = center[col] * center[col];
    place += kSums * static_cast<int32_t>(bits_of(center[col]) != 0);
  }
  width_ = std::ranges::max(next) / kSums * kSums;
  for (const int32_t end : next) {
    for (int32_t place = end; place < width_; place += kSums) squares[place] = 0;
  }
  std::fill_n(leading, kSums, 0.0);
  for (int64_t place = 0; place < width_; ++place) leading[place + kSums] = leading[place] + squares[place];
  uint64_t* stops = stops_.reserve(room);
  for (uint64_t place = 0, end = width_ + kSums; place < end; ++place) stops[place] = place / kSums * kStop;
  tables_.fill(stops);
  walked_.fill(0);
  made_ = 0;
}

void CenterLeaps::make_table(uint64_t exponent) {
  if (made_ == std::ssize(rooms_)) rooms_.emplace_back();
  uint64_t* table = rooms_[made_++].reserve(width_ + kSums);
  const double* squares = squares_.data();
  const uint64_t even = exponent << kFractionBits, odd = even + 1;
  std::fill_n(table, kSums, 0);
  for (int64_t place = 0, end = width_; place < end; ++place) {
    // Only a square that rounds by a tie raises an even and an odd sum differently.
    const uint64_t raise = bits_of(std::bit_cast<double>(even) + squares[place]) - even;
    const uint64_t other = bits_of(std::bit_cast<double>(odd) + squares[place]) - odd;
    table[place + kSums] = table[place] + (raise == other && raise < kStop ? raise : kStop);
  }
  tables_[exponent] = table;
}

double CenterLeaps::add_squares_with_stops(double sum, int32_t from, int32_t to) {
  while (from < to) {
    const uint64_t bits = bits_of(sum), exponent = bits >> kFractionBits;
    const uint64_t* table = tables_[exponent];
    if (table == stops_.data()) {
      // A table is made once doing without it has cost about as much.
      walked_[exponent] += (to - from) / kSums;
      if (walked_[exponent] > width_ / 2 && (made_ - 1) * width_ < kTableWords) {
        make_table(exponent);
        continue;
      }
      for (; from < to; from += kSums) sum += squares_[from];
      break;
    }
    int32_t end = from;
    for (int32_t count = std::min(to - from, kLongestLeap) / kSums + 1; count > 1; count -= count / 2) {
      const int32_t further = end + count / 2 * kSums;
      end = table[further] - table[from] < headroom(bits) ? further : end;
    }
    sum = std::bit_cast<double>(bits + (table[end] - table[from]));
    if (end < to) sum += squares_[end];
    from = end + kSums;
  }
  return sum;
}

/// Adds those from the place `from` up to, and without, the place `to`.
inline double CenterLeaps::add_squares(double sum, int32_t from, int32_t to) {
  const uint64_t bits = bits_of(sum), *table = tables_[bits >> kFractionBits], raise = table[to] - table[from];
  const bool leaps = raise < headroom(bits) && to - from <= kLongestLeap;
  return leaps ? std::bit_cast<double>(bits + raise) : add_squares_with_stops(sum, from, to);
}

double CenterLeaps::distance(const SparseRows::Row& row) {
  const auto* values = static_cast<const double*>(row.values);
  // Up to its first entry, a sum is that of a row of zeros.
  std::array<int32_t, kSums> next{};
  std::array<double, kSums> sums{};
  std::iota(next.begin(), next.end(), width_);
  for (size_t i = row.columns.size(); i-- > 0;) next[row.columns[i] & (kSums - 1)] = places_[row.columns[i]];
  for (int s = 0; s < kSums; ++s) sums[s] = leading_[next[s]];

  for (size_t i = 0; i < row.columns.size(); ++i) {
    const int32_t col = row.columns[i], s = col & (kSums - 1), place = places_[col];
    const double difference = values[i] - center_[col];
    sums[s] = add_squares(sums[s], next[s], place) + difference * difference;
    next[s] = place + kSums * static_cast<int32_t>(bits_of(center_[col]) != 0);
  }
  OrderedSum sum(true);
  for (int s = 0; s < kSums; ++s) sum.add(s, add_squares(sums[s], next[s], width_ + s));
  return sum.total();
}

}  // namespace nearkit::detail
