#include "data/convert.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <type_traits>

namespace nearkit::detail {
namespace {

template <class T>
T widen(T value) {
  return value;
}

float widen(BFloat16 value) { return std::bit_cast<float>(uint32_t{value.bits} << 16); }

/// Without branches, so that it vectorises, and without subnormal operands, which are slow.
float widen(Float16 value) {
  const uint32_t magnitude = value.bits & 0x7fffU, sign = (value.bits & 0x8000U) << 16;
  const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00U ? 224U << 23 : 112U << 23);
  const auto small = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
  const uint32_t is_small = magnitude < 0x400U ? ~0U : 0U;
  return std::bit_cast<float>(sign | (small & is_small) | (normal & ~is_small));
}

template <class From, class To>
To load(const std::byte* at) {
  From value;
  std::memcpy(&value, at, sizeof value);
  return static_cast<To>(widen(value));  // NOLINT(bugprone-signed-char-misuse): int8 holds numbers.
}

/// Its vectorised loop is long, and a small program should hold it once.
template <class From, class To>
[[gnu::noinline]] void convert_run(const std::byte* __restrict in, int64_t count, To* __restrict out) {
  for (int64_t i = 0; i < count; ++i) out[i] = load<From, To>(in + i * int64_t{sizeof(From)});
}

/// Null picks mean consecutive rows.
template <class From, class To>
void convert(const MatrixView& view, int64_t begin, const int32_t* picks, int64_t count, To* out) {
  const int64_t cols = view.cols(), row_stride = view.row_stride_bytes(), col_stride = view.col_stride_bytes();
  const std::byte* first = static_cast<const std::byte*>(view.data()) + begin * row_stride;
  const auto row = [&](int64_t i) { return first + (picks == nullptr ? i : picks[i]) * row_stride; };

  if (col_stride == sizeof(From) || cols == 1) {
    if (picks == nullptr && row_stride == cols * int64_t{sizeof(From)}) {
      return convert_run<From>(first, count * cols, out);
    }
    for (int64_t i = 0; cols == 1 && i < count; ++i) out[i] = load<From, To>(row(i));
    for (int64_t i = 0; cols > 1 && i < count; ++i) convert_run<From>(row(i), cols, out + i * cols);
    return;
  }
  // A few columns at a time, so that a column-major view is read in few streams and every line is used whole.
  constexpr int64_t kStrip = 8;
  for (int64_t from = 0; from < cols; from += kStrip) {
    const int64_t to = std::min(cols, from + kStrip);
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t j = from; j < to; ++j) out[i * cols + j] = load<From, To>(row(i) + j * col_stride);
    }
  }
}

template <class From>
void convert_from(const MatrixView& view, int64_t begin, const int32_t* picks, int64_t count, ElementType type,
                  void* out) {
  const auto to = [&]<class To>(To) { convert<From>(view, begin, picks, count, static_cast<To*>(out)); };
  if constexpr (std::is_same_v<From, uint8_t>) {
    if (type == ElementType::uint8) return to(uint8_t{});
  }
  if constexpr (std::is_integral_v<From>) {
    if (type == ElementType::int64) return to(int64_t{});
  }
  if constexpr (sizeof(From) <= 2 || std::is_same_v<From, float>) {
    if (type == ElementType::float32) return to(float{});
  }
  to(double{});
}

auto converter(ElementType from) {
  // In the order of ElementType.
  static constexpr std::array kConverters{convert_from<int8_t>,   convert_from<int16_t>,  convert_from<int32_t>,
                                          convert_from<int64_t>,  convert_from<uint8_t>,  convert_from<uint16_t>,
                                          convert_from<uint32_t>, convert_from<uint64_t>, convert_from<Float16>,
                                          convert_from<BFloat16>, convert_from<float>,    convert_from<double>};
  return kConverters.at(static_cast<size_t>(from));
}

}  // namespace

ElementType compute_type(ElementType type) {
  if (type == ElementType::uint8) return type;
  return element_size(type) <= 2 || type == ElementType::float32 ? ElementType::float32 : ElementType::float64;
}

void convert_rows(const MatrixView& view, int64_t begin, Indices picks, ElementType type, void* out) {
  converter(view.type())(view, begin, picks.data(), std::ssize(picks), type, out);
}

void convert_rows(const MatrixView& view, int64_t begin, int64_t count, ElementType type, void* out) {
  converter(view.type())(view, begin, nullptr, count, type, out);
}

void copy_without_gaps(const MatrixView& view, std::byte* out) {
  const int64_t size = element_size(view.type()), run = view.col_stride_bytes() == size ? view.cols() : 1;
  for (int64_t row = 0; row < view.rows(); ++row) {
    const std::byte* from = static_cast<const std::byte*>(view.data()) + row * view.row_stride_bytes();
    for (int64_t col = 0; col < view.cols(); col += run, out += run * size) {
      std::memcpy(out, from + col * view.col_stride_bytes(), run * size);
    }
  }
}

}  // namespace nearkit::detail
