#include "io/layout.h"

#include <algorithm>

#include "nearkit/error.h"

namespace nearkit::io {
namespace {

template <size_t size>
void swap_bytes(char* values, size_t bytes) {
  for (size_t at = 0; at < bytes; at += size) std::reverse(values + at, values + at + size);
}

}  // namespace

void swap_byte_order(ElementType type, char* values, size_t bytes) {
  const int64_t size = element_size(type);
  if (size == 2) swap_bytes<2>(values, bytes);
  if (size == 4) swap_bytes<4>(values, bytes);
  if (size == 8) swap_bytes<8>(values, bytes);
}

std::string describe_shape(const Layout& layout) {
  std::string text;
  for (const int64_t extent : layout.shape) text.append(text.empty() ? "" : " x ").append(std::to_string(extent));
  return text;
}

int64_t file_bytes(const Layout& layout) {
  if (layout.shape.empty()) throw InvalidInput("holds a single number, not an array");
  // An empty axis counts as 1 in the bound, so that no product of some of the axes can overflow later.
  constexpr int64_t max_bytes = int64_t{1} << 62;
  int64_t bound = element_size(layout.type);
  int64_t bytes = bound;
  for (const int64_t extent : layout.shape) {
    if (extent > max_bytes / bound) {
      throw InvalidInput("the header claims " + describe_shape(layout) + " values, more than any file can hold");
    }
    bound *= std::max<int64_t>(extent, 1);
    bytes *= extent;
  }
  return layout.header_bytes + bytes;
}

}  // namespace nearkit::io
