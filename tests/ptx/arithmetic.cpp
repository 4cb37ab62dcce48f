// The instructions that only compute.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>

#include "program.h"

namespace nearkit::ptx {
namespace {

template <class T>
T value_of(uint64_t bits) {
  if constexpr (std::is_same_v<T, float>) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if constexpr (std::is_same_v<T, double>) return std::bit_cast<double>(bits);
  return static_cast<T>(bits);
}

uint64_t bits_of(float value) { return std::bit_cast<uint32_t>(value); }
uint64_t bits_of(double value) { return std::bit_cast<uint64_t>(value); }
uint64_t bits_of(std::integral auto value) { return static_cast<uint64_t>(value); }

/// Applies a lambda of one to four parameters, whose types say how to read the operands.
template <class F, class Result, class... Parameters>
Arithmetic in_lanes(Result (F::*)(Parameters...) const) {
  return [](Lanes& result, const Lanes* registers, const Operands& operands) {
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      const std::array sources{&registers[operands[1 + kIndex]]...};
      // The result may be one of the operands, but no lane reads another.
#ifndef __clang__
#pragma GCC ivdep
#endif
      for (int i = 0; i < kWarp; ++i) result[i] = bits_of(F{}(value_of<Parameters>((*sources[kIndex])[i])...));
    }(std::index_sequence_for<Parameters...>());
  };
}

/// Towards zero, and to the nearest end of the type's range. NaN gives 0, or the top bit if either type has 64 bits.
template <class Integer, class Float>
Integer saturated(Float x) {
  using Limits = std::numeric_limits<Integer>;
  constexpr bool kWide = sizeof(Integer) == 8 || sizeof(Float) == 8;
  if (std::isnan(x)) return kWide ? static_cast<Integer>(uint64_t{1} << (8 * sizeof(Integer) - 1)) : 0;
  if (x >= static_cast<Float>(Limits::max())) return Limits::max();
  return x <= static_cast<Float>(Limits::min()) ? Limits::min() : static_cast<Integer>(x);
}

template <class A, class B>
uint32_t dot_of_bytes(uint32_t a, uint32_t b, uint32_t sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += static_cast<A>(a >> shift) * static_cast<B>(b >> shift);
  return sum;
}

uint64_t low_bits(int count) { return count < 64 ? (uint64_t{1} << count) - 1 : ~uint64_t{}; }

/// A field ends at the top of the register. A signed one is extended by its highest bit.
template <class T>
uint64_t extract_field(T a, int first, int count) {
  constexpr int kBits = 8 * sizeof(T);
  if (count == 0) return 0;
  const auto bits = static_cast<uint64_t>(a);
  const int present = std::clamp(kBits - first, 0, count);
  const bool negative = std::is_signed_v<T> && (bits >> (std::min(first + count, kBits) - 1) & 1) != 0;
  return (bits >> first % kBits & low_bits(present)) | (negative ? ~low_bits(present) : 0);
}

uint64_t insert_field(uint64_t field, uint64_t into, int first, int count) {
  if (first > 63) return into;
  const uint64_t place = low_bits(count) << first;
  return (into & ~place) | (field << first & place);
}

template <class T>
T reversed(T a) {
  uint64_t result = 0;
  for (size_t i = 0; i < 8 * sizeof(T); ++i) result = result << 1 | (a >> i & 1);
  return static_cast<T>(result);
}

uint64_t joined(uint32_t low, uint32_t high) { return uint64_t{high} << 32 | low; }

/// Each four bits of `choices` pick one of eight bytes, and the highest of them asks for its sign alone.
uint32_t permuted(uint64_t bytes, uint32_t choices) {
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i, choices >>= 4) {
    const auto byte = static_cast<uint32_t>(bytes >> 8 * (choices & 7) & 0xff);
    result |= ((choices & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

float from_half(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16, shifted = (bits & 0x7fffU) << 13;
  if ((bits & 0x7c00) == 0x7c00) return std::bit_cast<float>(sign | 0x7f800000 | shifted);
  if ((bits & 0x7c00) != 0) return std::bit_cast<float>(sign | (shifted + ((127 - 15) << 23)));
  return std::copysign(static_cast<float>(bits & 0x3ff) * 0x1p-24F, std::bit_cast<float>(sign));
}

/// Idle lanes compute too, on whatever they hold, and must not trap.
template <class T>
uint64_t quotient(T a, T b) {
  if (b == 0) return ~uint64_t{};
  return std::is_signed_v<T> && b == static_cast<T>(-1) ? -bits_of(a) : bits_of(a / b);
}

class Table {
 public:
  Table() {
    add_bits<uint16_t>("b16");
    add_bits<uint32_t>("b32");
    add_bits<uint64_t>("b64");
    add_integers<int16_t>("s16");
    add_integers<int32_t>("s32");
    add_integers<int64_t>("s64");
    add_integers<uint16_t>("u16");
    add_integers<uint32_t>("u32");
    add_integers<uint64_t>("u64");
    add_conversions<int8_t>("s8");
    add_conversions<uint8_t>("u8");
    add_floats<float>("f32");
    add_floats<double>("f64");

    // Whoever reads a register takes only the bits of its own type, so these need not know theirs.
    const auto copy = [](uint64_t a) { return a; };
    for (const std::string type : {"b16", "b32", "b64", "s16", "s32", "s64", "u16", "u32", "u64", "f32", "f64"}) {
      add("mov." + type, copy);
      add("selp." + type, [](uint64_t a, uint64_t b, uint64_t pick) { return (pick & 1) != 0 ? a : b; });
    }
    add("mov.pred", copy);
    add("cvta.to.global.u64", copy);
    add("ld.param.b8", [](uint8_t a) { return a; });
    add("ld.param.f32", copy);
    add("ld.param.f64", copy);
    add("mov.b32{2}", [](uint16_t low, uint16_t high) { return uint32_t{high} << 16 | low; });
    add("mov.b64{2}", [](uint32_t low, uint32_t high) { return joined(low, high); });
    add("mov.b64{4}", [](uint16_t a, uint16_t b, uint16_t c, uint16_t d) {
      return joined(uint32_t{b} << 16 | a, uint32_t{d} << 16 | c);
    });
    add_logic("pred");

    add("shf.l.wrap.b32", [](uint32_t a, uint32_t b, uint32_t by) { return joined(a, b) << by % 32 >> 32; });
    add("shf.r.wrap.b32", [](uint32_t a, uint32_t b, uint32_t by) { return joined(a, b) >> by % 32; });
    add("shf.l.clamp.b32", [](uint32_t a, uint32_t b, uint32_t by) { return joined(a, b) << std::min(by, 32U) >> 32; });
    add("shf.r.clamp.b32", [](uint32_t a, uint32_t b, uint32_t by) { return joined(a, b) >> std::min(by, 32U); });
    add("prmt.b32", [](uint32_t a, uint32_t b, uint32_t choices) { return permuted(joined(a, b), choices); });
    add("mul.hi.s64", [](int64_t a, int64_t b) { return static_cast<int64_t>(__int128_t{a} * b >> 64); });
    add("mul.hi.u64", [](uint64_t a, uint64_t b) { return static_cast<uint64_t>(__uint128_t{a} * b >> 64); });
    add("dp4a.u32.s32", [](uint32_t a, uint32_t b, uint32_t c) { return dot_of_bytes<uint8_t, int8_t>(a, b, c); });
    add("dp4a.s32.s32", [](uint32_t a, uint32_t b, uint32_t c) { return dot_of_bytes<int8_t, int8_t>(a, b, c); });
    add("dp4a.s32.u32", [](uint32_t a, uint32_t b, uint32_t c) { return dot_of_bytes<int8_t, uint8_t>(a, b, c); });
    add("dp4a.u32.u32", [](uint32_t a, uint32_t b, uint32_t c) { return dot_of_bytes<uint8_t, uint8_t>(a, b, c); });
    add("cvt.f32.f16", [](uint16_t a) { return from_half(a); });
    add("setp.eq.f16", [](uint16_t a, uint16_t b) { return from_half(a) == from_half(b); });
    add("cvt.f64.f16", [](uint16_t a) { return double{from_half(a)}; });
    add("cvt.f64.f32", [](float a) { return double{a}; });
    add("cvt.rn.f32.f64", [](double a) { return static_cast<float>(a); });
  }

  [[nodiscard]] Arithmetic find(std::string_view opcode) const {
    const auto entry = entries_.find(opcode);
    return entry == entries_.end() ? nullptr : entry->second;
  }

 private:
  template <class F>
  void add(const std::string& opcode, F) {
    entries_[opcode] = in_lanes(&F::operator());
  }

  void add_logic(const std::string& type) {
    add("and." + type, [](uint64_t a, uint64_t b) { return a & b; });
    add("or." + type, [](uint64_t a, uint64_t b) { return a | b; });
    add("xor." + type, [](uint64_t a, uint64_t b) { return a ^ b; });
    add("not." + type, [](uint64_t a) { return ~a; });
  }

  template <class T>
  void add_bits(const std::string& type) {
    add_logic(type);
    add("shl." + type, [](uint64_t a, uint32_t by) { return by < 8 * sizeof(T) ? a << by : 0; });
    add("ld.param." + type, [](T a) { return a; });
    add_equality<T>(type);
    if constexpr (sizeof(T) >= 4) {
      add("popc." + type, [](T a) { return std::popcount(a); });
      add("clz." + type, [](T a) { return std::countl_zero(a); });
      add("brev." + type, [](T a) { return reversed(a); });
      add("bfi." + type, [](T a, T b, uint8_t first, uint8_t count) { return insert_field(a, b, first, count); });
    }
  }

  template <class T>
  void add_equality(const std::string& type) {
    add("setp.eq." + type, [](T a, T b) { return a == b; });
    add("setp.ne." + type, [](T a, T b) { return a != b; });
  }

  template <class T>
  void add_order(const std::string& type) {
    add("setp.lt." + type, [](T a, T b) { return a < b; });
    add("setp.le." + type, [](T a, T b) { return a <= b; });
    add("setp.gt." + type, [](T a, T b) { return a > b; });
    add("setp.ge." + type, [](T a, T b) { return a >= b; });
  }

  /// The low bits of these do not depend on the type.
  void add_wrapping(const std::string& type) {
    add("add." + type, [](uint64_t a, uint64_t b) { return a + b; });
    add("sub." + type, [](uint64_t a, uint64_t b) { return a - b; });
    add("neg." + type, [](uint64_t a) { return -a; });
    add("mul.lo." + type, [](uint64_t a, uint64_t b) { return a * b; });
    add("mad.lo." + type, [](uint64_t a, uint64_t b, uint64_t c) { return a * b + c; });
  }

  template <class T>
  void add_integers(const std::string& type) {
    using Wide = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
    add_wrapping(type);
    add_order<T>(type);
    add("min." + type, [](T a, T b) { return a < b ? a : b; });
    add("max." + type, [](T a, T b) { return a < b ? b : a; });
    add("shr." + type, [](T a, uint32_t by) { return by < 64 ? Wide{a} >> by : Wide{a} >> 63 >> 1; });
    add("div." + type, [](T a, T b) { return quotient(a, b); });
    add("rem." + type, [](T a, T b) { return b == 0 ? ~uint64_t{} : bits_of(a) - quotient(a, b) * bits_of(b); });
    if constexpr (std::is_signed_v<T>) add("abs." + type, [](T a) { return a < 0 ? -bits_of(a) : bits_of(a); });
    if constexpr (sizeof(T) <= 4) {
      add("mul.hi." + type, [](T a, T b) { return Wide{a} * b >> 8 * sizeof(T); });
      add("mul.wide." + type, [](T a, T b) { return Wide{a} * b; });
      add("mad.wide." + type, [](T a, T b, uint64_t c) { return bits_of(Wide{a} * b) + c; });
    }
    if constexpr (sizeof(T) >= 4) {
      add("bfe." + type, [](T a, uint8_t first, uint8_t count) { return extract_field(a, first, count); });
    }
    add_equality<std::make_unsigned_t<T>>(type);
    add_conversions<T>(type);
  }

  /// From and to an integer type.
  template <class T>
  void add_conversions(const std::string& type) {
    const auto extend = [](T a) { return a; };
    add("ld.param." + type, extend);
    for (const char* to : {"cvt.s16.", "cvt.s32.", "cvt.s64.", "cvt.u16.", "cvt.u32.", "cvt.u64."})
      add(to + type, extend);
    add("cvt.rn.f32." + type, [](T a) { return static_cast<float>(a); });
    add("cvt.rn.f64." + type, [](T a) { return static_cast<double>(a); });
    add("cvt.rzi." + type + ".f32", [](float a) { return saturated<T>(a); });
    add("cvt.rzi." + type + ".f64", [](double a) { return saturated<T>(a); });
    add("cvt.rni." + type + ".f32", [](float a) { return saturated<T>(std::nearbyint(a)); });
    add("cvt.rni." + type + ".f64", [](double a) { return saturated<T>(std::nearbyint(a)); });
  }

  template <class T>
  void add_floats(const std::string& type) {
    // A card may fuse those without a rounding. This does not.
    for (const std::string& rounded : {type, "rn." + type}) {
      add("add." + rounded, [](T a, T b) { return a + b; });
      add("sub." + rounded, [](T a, T b) { return a - b; });
      add("mul." + rounded, [](T a, T b) { return a * b; });
    }
    add("fma.rn." + type, [](T a, T b, T c) { return std::fma(a, b, c); });
    add("div.rn." + type, [](T a, T b) { return a / b; });
    add("rcp.rn." + type, [](T a) { return 1 / a; });
    add("sqrt.rn." + type, [](T a) { return std::sqrt(a); });
    add("neg." + type, [](T a) { return -a; });
    add("abs." + type, [](T a) { return std::abs(a); });
    add("copysign." + type, [](T sign, T size) { return std::copysign(size, sign); });
    add("min." + type, [](T a, T b) { return a < b || std::isnan(b) ? a : b; });
    add("max." + type, [](T a, T b) { return a > b || std::isnan(b) ? a : b; });
    add_order<T>(type);
    add("setp.eq." + type, [](T a, T b) { return a == b; });
    add("setp.ne." + type, [](T a, T b) { return std::islessgreater(a, b); });
    add("setp.equ." + type, [](T a, T b) { return !std::islessgreater(a, b); });
    add("setp.nan." + type, [](T a, T b) { return std::isunordered(a, b); });
    add("setp.num." + type, [](T a, T b) { return !std::isunordered(a, b); });
    add("setp.neu." + type, [](T a, T b) { return a != b; });
    add("setp.ltu." + type, [](T a, T b) { return !(a >= b); });
    add("setp.leu." + type, [](T a, T b) { return !(a > b); });
    add("setp.gtu." + type, [](T a, T b) { return !(a <= b); });
    add("setp.geu." + type, [](T a, T b) { return !(a < b); });
    add("cvt.rni." + type + "." + type, [](T a) { return std::nearbyint(a); });
    add("cvt.rzi." + type + "." + type, [](T a) { return std::trunc(a); });
    add("cvt.rmi." + type + "." + type, [](T a) { return std::floor(a); });
    add("cvt.rpi." + type + "." + type, [](T a) { return std::ceil(a); });
  }

  std::map<std::string, Arithmetic, std::less<>> entries_;
};

}  // namespace

Arithmetic find_arithmetic(std::string_view opcode) {
  static const Table table;
  return table.find(opcode);
}

}  // namespace nearkit::ptx
