// The instructions that only compute.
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

/// Applies a lambda of one to three parameters, whose types say how to read the operands.
template <class F, class Result, class... Parameters>
Arithmetic in_lanes(Result (F::*)(Parameters...) const) {
  return [](Lanes& result, const Lanes& a, const Lanes& b, const Lanes& c) {
    const std::array operands{&a, &b, &c};
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    // The result may be one of the operands, but no lane reads another.
#ifndef __clang__
#pragma GCC ivdep
#endif
      for (int i = 0; i < kWarp; ++i) result[i] = bits_of(F{}(value_of<Parameters>((*operands[kIndex])[i])...));
    }(std::index_sequence_for<Parameters...>());
  };
}

/// Towards zero, and to the nearest end of the type's range.
template <class Integer, class Float>
Integer saturated(Float x) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(x)) return 0;
  if (x >= static_cast<Float>(Limits::max())) return Limits::max();
  return x <= static_cast<Float>(Limits::min()) ? Limits::min() : static_cast<Integer>(x);
}

template <class A, class B>
uint32_t dot_of_bytes(uint32_t a, uint32_t b, uint32_t sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += static_cast<A>(a >> shift) * static_cast<B>(b >> shift);
  return sum;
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
    add("ld.param.b32", [](uint32_t a) { return a; });
    add("ld.param.s32", [](int32_t a) { return a; });
    add("ld.param.b64", copy);
    add("mov.b64{}", [](uint32_t low, uint32_t high) { return uint64_t{high} << 32 | low; });
    add_logic("pred");

    add("mul.wide.s32", [](int32_t a, int32_t b) { return int64_t{a} * b; });
    add("mul.wide.u32", [](uint32_t a, uint32_t b) { return uint64_t{a} * b; });
    add("mul.hi.s32", [](int32_t a, int32_t b) { return int64_t{a} * b >> 32; });
    add("mul.hi.u32", [](uint32_t a, uint32_t b) { return uint64_t{a} * b >> 32; });
    add("popc.b32", [](uint32_t a) { return std::popcount(a); });
    add("bfe.u32", [](uint32_t a, uint8_t first, uint8_t count) {
      return first > 31 ? 0 : a >> first & ((uint64_t{1} << std::min<int>(count, 32)) - 1);
    });
    add("dp4a.u32.s32", [](uint32_t a, uint32_t b, uint32_t c) { return dot_of_bytes<uint8_t, int8_t>(a, b, c); });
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
    // Idle lanes compute too, on whatever they hold, and must not trap.
    if constexpr (sizeof(T) == 4) {
      add("div." + type, [](T a, T b) { return b == 0 ? ~Wide{} : Wide{a} / b; });
      add("rem." + type, [](T a, T b) { return b == 0 ? ~Wide{} : Wide{a} % b; });
    }
    const auto extend = [](T a) { return a; };
    for (const char* to : {"cvt.s16.", "cvt.s32.", "cvt.s64.", "cvt.u16.", "cvt.u32.", "cvt.u64."})
      add(to + type, extend);
    add("cvt.rn.f32." + type, [](T a) { return static_cast<float>(a); });
    add("cvt.rn.f64." + type, [](T a) { return static_cast<double>(a); });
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
    add("min." + type, [](T a, T b) { return a < b || std::isnan(b) ? a : b; });
    add("max." + type, [](T a, T b) { return a > b || std::isnan(b) ? a : b; });
    add_order<T>(type);
    add("setp.eq." + type, [](T a, T b) { return a == b; });
    add("setp.neu." + type, [](T a, T b) { return a != b; });
    add("setp.ltu." + type, [](T a, T b) { return !(a >= b); });
    add("setp.leu." + type, [](T a, T b) { return !(a > b); });
    add("setp.gtu." + type, [](T a, T b) { return !(a <= b); });
    add("setp.geu." + type, [](T a, T b) { return !(a < b); });
    add("cvt.rni." + type + "." + type, [](T a) { return std::nearbyint(a); });
    add("cvt.rzi.s32." + type, [](T a) { return saturated<int32_t>(a); });
    add("cvt.rzi.s64." + type, [](T a) { return saturated<int64_t>(a); });
  }

  std::map<std::string, Arithmetic, std::less<>> entries_;
};

}  // namespace

Arithmetic find_arithmetic(std::string_view opcode) {
  static const Table table;
  return table.find(opcode);
}

}  // namespace nearkit::ptx
