#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

#include "io/table/numbers.h"
#include "io/table/records.h"

namespace nearkit::io {
namespace {

// The text ends in a line end, and no loop here passes one. Null stands for a cell that is not plain.

bool is_line_end(char letter) { return letter == '\n' || letter == '\r'; }

const char* find_stop(const char* at, char stop) {
  while (*at != stop && !is_line_end(*at)) ++at;
  return at;
}

/// Up to 7 digits are read as one word, since a loop's end would be mispredicted whenever their count varies.
inline const char* append_digits(const char* at, const char* end, uint64_t& digits) {
  static_assert(std::endian::native == std::endian::little);
  static constexpr std::array<uint64_t, 8> powers{1, 10, 100, 1'000, 10'000, 100'000, 1'000'000, 10'000'000};
  constexpr uint64_t each_byte = 0x0101'0101'0101'0101;
  if (uint64_t word = 0; end - at >= 8) {
    std::memcpy(&word, at, sizeof word);
    word ^= '0' * each_byte;
    // Adding 118 sets the top bit of a byte above 9.
    const int count = std::countr_zero((word | (word + 118 * each_byte)) & 128 * each_byte) / 8;
    if (count > 0 && count < 8) {
      // The digits move to the top, and then neighbors join into twos, fours and eight.
      word <<= 64 - 8 * count;
      word = (word * 10 + (word >> 8)) & 0x00ff'00ff'00ff'00ff;
      word = (word * 100 + (word >> 16)) & 0x0000'ffff'0000'ffff;
      digits = digits * powers[count] + ((word * 10'000 + (word >> 32)) & 0xffff'ffff);
      return at + count;
    }
  }
  for (; *at >= '0' && *at <= '9'; ++at) digits = 10 * digits + static_cast<uint64_t>(*at - '0');
  return at;
}

const char* read_long_number(const char* at, const char* end, char stop, char decimal_mark, double& value) {
  if (decimal_mark == '.') {
    const auto parsed = std::from_chars(at, end, value);
    end = parsed.ec == std::errc() ? parsed.ptr : nullptr;
  } else {
    end = find_stop(at, stop);
    value = parse_number({at, end}, decimal_mark).value_or(NAN);
  }
  return end != nullptr && end - at < max_cell_bytes && std::abs(value) < 0x1p53 ? end : nullptr;
}

/// Up to 15 digits and their power of ten are both exact in float64, so one division rounds as std::from_chars does,
/// in a third of its time.
const char* read_number(const char* start, const char* end, char stop, char decimal_mark, double& value) {
  static constexpr std::array<double, 16> powers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  const bool negative = *start == '-';
  const char* first = start + (negative ? 1 : 0);
  uint64_t digits = 0;
  const char* at = append_digits(first, end, digits);
  const int64_t whole = at - first;
  int64_t decimals = 0;
  if (*at == decimal_mark && decimal_mark != '\0') {
    const char* fraction = at + 1;
    at = append_digits(fraction, end, digits);
    decimals = at - fraction;
    if (decimals == 0) return nullptr;
  }
  if (whole == 0 || whole + decimals >= std::ssize(powers) || *at == 'e' || *at == 'E') {
    return decimal_mark == '\0' ? nullptr : read_long_number(start, end, stop, decimal_mark, value);
  }
  value = std::copysign(static_cast<double>(static_cast<int64_t>(digits)) / powers[decimals], 0.5 - negative);
  return at;
}

const char* skip_cell(const char* start, char stop) {
  const char* at = find_stop(start, stop);
  // A tab may be padding before a quote, or a separator among spaces.
  const bool has_tab = std::find(start, at, '\t') != at;
  return has_tab || at - start > max_cell_bytes ? nullptr : at;
}

}  // namespace

PlainRows::PlainRows(char separator, int64_t width, const Columns& chosen) : separator_(separator) {
  // "sep=" may name any character, even a part of a number.
  if (std::string_view(",;\t| \n").find(separator) == std::string_view::npos) return;
  std::vector<int64_t> places(width, unused);
  for (int64_t place = 0; place < std::ssize(chosen); ++place) {
    if (std::exchange(places[chosen[place]], place) != unused) return;
  }
  if (separator != no_separator || width == 1) places_ = std::move(places);
}

size_t PlainRows::read(std::string_view text, char decimal_mark, double* values) const {
  if (places_.empty() || text.empty() || decimal_mark == separator_) return 0;
  const char separator = separator_;
  const char* at = text.data();
  const char* end = text.data() + text.size();
  for (size_t column = 0; column < places_.size(); ++column) {
    if (column > 0 && *at++ != separator) return 0;
    while (*at == ' ') ++at;
    const bool quoted = *at == '"';
    const char stop = quoted ? '"' : separator;
    if (quoted) ++at;
    const int64_t place = places_[column];
    at = place == unused ? skip_cell(at, stop) : read_number(at, end, stop, decimal_mark, values[place]);
    if (at == nullptr || (quoted && *at++ != '"')) return 0;
    // Among spaces, an empty cell is a missing one.
    if (place == unused && separator == ' ' && at > text.data() && at[-1] == ' ') return 0;
  }
  if (*at == separator && separator != no_separator) ++at;
  if (!is_line_end(*at)) return 0;
  if (*at++ == '\r' && at != end && *at == '\n') ++at;
  return at - text.data();
}

}  // namespace nearkit::io
