#include "storage.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <new>

namespace nearkit::test {
namespace {

/// Rounds to a float of `digits` significant bits, whose smallest step is 2^finest and whose values are below 2^top.
double round_to_float(double value, int digits, int finest, int top) {
  if (value == 0) return value;
  const int step = std::max(std::ilogb(value) + 1 - digits, finest);
  const double largest = std::ldexp(1 - std::ldexp(1.0, -digits), top);
  return std::clamp(std::ldexp(std::round(std::ldexp(value, -step)), step), -largest, largest);
}

double nearest_value(double value, ElementType type) {
  if (type == ElementType::float64) return value;
  if (type == ElementType::float32) return round_to_float(value, 24, -149, 128);
  if (type == ElementType::bfloat16) return round_to_float(value, 8, -133, 128);
  if (type == ElementType::float16) return round_to_float(value, 11, -24, 16);
  const bool is_signed = type <= ElementType::int64;
  const double end = std::ldexp(1.0, 8 * static_cast<int>(element_size(type)) - (is_signed ? 1 : 0));
  return std::clamp(std::round(value), is_signed ? -end : 0, std::floor(std::nextafter(end, 0))) + 0.0;
}

uint64_t half_bits(double value) {
  const int exponent = std::max(std::ilogb(value), -14);
  const auto mantissa = static_cast<uint64_t>(std::ldexp(std::abs(value), 10 - exponent));
  return (std::signbit(value) ? 0x8000U : 0U) + (static_cast<uint64_t>(exponent + 14) << 10) + mantissa;
}

/// The element is in the low bytes.
uint64_t element_bits(double value, ElementType type) {
  if (type == ElementType::float64) return std::bit_cast<uint64_t>(value);
  if (type == ElementType::float32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  if (type == ElementType::bfloat16) return std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16;
  if (type == ElementType::float16) return half_bits(value);
  return value < 0 ? static_cast<uint64_t>(static_cast<int64_t>(value)) : static_cast<uint64_t>(value);
}

/// In bytes, for rows and for columns.
std::pair<int64_t, int64_t> strides(Layout layout, int64_t rows, int64_t cols, int64_t size) {
  if (layout == Layout::padded) return {(cols + 3) * size, size};
  if (layout == Layout::spread) return {(2 * cols + 1) * size, 2 * size};
  if (layout == Layout::transposed) return {size, rows * size};
  if (layout == Layout::reversed) return {-cols * size, -size};
  return {cols * size, size};
}

}  // namespace

Table representable(Table table, ElementType type) {
  for (double& value : table.values) value = nearest_value(value, type);
  return table;
}

Stored::Stored(const Table& table, ElementType type, Layout layout) {
  const int64_t size = element_size(type), page = sysconf(_SC_PAGESIZE);
  const auto [row_stride, col_stride] = strides(layout, table.rows, table.cols, size);
  const int64_t last = (table.rows - 1) * row_stride + (table.cols - 1) * col_stride;
  const int64_t readable = (std::abs(last) + size) / page * page + page;
  void* memory = mmap(nullptr, readable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  pages_.reset(static_cast<std::byte*>(memory), [=](std::byte* pages) { munmap(pages, readable + page); });

  std::memset(memory, 0xff, readable);
  std::byte* first =
      pages_.get() + readable - size - std::max<int64_t>(last, 0) - (layout == Layout::unaligned ? 1 : 0);
  for (int64_t i = 0; i < table.rows; ++i) {
    for (int64_t j = 0; j < table.cols; ++j) {
      const uint64_t bits = element_bits(table(i, j), type);
      std::memcpy(first + i * row_stride + j * col_stride, &bits, size);
    }
  }
  mprotect(memory, readable, PROT_READ);
  mprotect(pages_.get() + readable, page, PROT_NONE);
  view_ = MatrixView(first, type, table.rows, table.cols, row_stride, col_stride);
}

}  // namespace nearkit::test
