#include "io/layout.h"

#include <algorithm>
#include <array>

#include "files/naming.h"
#include "io/npy.h"
#include "io/table/text.h"

namespace nearkit::io {
namespace {

template <size_t size>
void swap_bytes(char* values, size_t bytes) {
  for (size_t at = 0; at < bytes; at += size) std::reverse(values + at, values + at + size);
}

std::optional<ElementType> idx_type(char code) {
  using enum ElementType;
  constexpr std::array<std::pair<char, ElementType>, 6> types{
      {{0x08, uint8}, {0x09, int8}, {0x0b, int16}, {0x0c, int32}, {0x0d, float32}, {0x0e, float64}}};
  const auto* found = std::ranges::find(types, code, &std::pair<char, ElementType>::first);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

/// IDX, the format of MNIST: two zero bytes, a type code, the number of axes, then big-endian extents and values.
bool is_idx(std::string_view file) { return file.size() >= 4 && file[0] == 0 && file[1] == 0 && idx_type(file[2]); }

}  // namespace

void swap_byte_order(ElementType type, char* values, size_t bytes) {
  const int64_t size = element_size(type);
  if (size == 2) swap_bytes<2>(values, bytes);
  if (size == 4) swap_bytes<4>(values, bytes);
  if (size == 8) swap_bytes<8>(values, bytes);
}

std::string describe_shape(const Layout& layout) { return joined(layout.shape, " x "); }

int64_t file_bytes(const Layout& layout) {
  if (layout.shape.empty()) reject("holds a single number, not an array");
  // An empty axis counts as 1 in the bound, so that no product of some of the axes can overflow later.
  constexpr int64_t max_bytes = int64_t{1} << 62;
  int64_t bound = element_size(layout.type);
  int64_t bytes = bound;
  for (const int64_t extent : layout.shape) {
    if (extent > max_bytes / bound) {
      reject("the header claims ", describe_shape(layout), " values, more than any file can hold");
    }
    bound *= std::max<int64_t>(extent, 1);
    bytes *= extent;
  }
  return layout.header_bytes + bytes;
}

int64_t flat_columns(const Layout& layout) {
  int64_t cols = 1;
  for (size_t axis = 1; axis < layout.shape.size(); ++axis) cols *= layout.shape[axis];
  return cols;
}

std::optional<ElementType> bin_type(std::string_view path) {
  if (has_extension(path, ".gz")) path.remove_suffix(3);
  if (has_extension(path, ".fbin")) return ElementType::float32;
  if (has_extension(path, ".u8bin")) return ElementType::uint8;
  if (has_extension(path, ".i8bin")) return ElementType::int8;
  return {};
}

bool is_array(std::string_view file) { return is_npy(file) || is_idx(file); }

Layout parse_header(std::string_view file, std::string_view path) {
  if (const std::optional<ElementType> type = bin_type(path)) {
    if (file.size() < 8) reject("truncated: the file ends inside its header");
    const auto count = [&](size_t at) {
      return static_cast<int64_t>(unsigned_from(file.substr(at, 4), std::endian::little));
    };
    return {*type, {count(0), count(4)}, std::endian::little, false, 8};
  }
  if (is_npy(file)) return parse_npy_header(file);
  if (!is_idx(file)) reject("is neither a .npy nor an IDX file");
  const size_t header_bytes = 4 + 4 * size_t{static_cast<uint8_t>(file[3])};
  if (file.size() < header_bytes) throw InvalidInput("truncated: the file ends inside its IDX header");
  Layout layout{.type = idx_type(file[2]).value(),
                .byte_order = std::endian::big,
                .header_bytes = static_cast<int64_t>(header_bytes)};
  for (size_t at = 4; at < header_bytes; at += 4) {
    layout.shape.push_back(static_cast<int64_t>(unsigned_from(file.substr(at, 4), std::endian::big)));
  }
  return layout;
}

}  // namespace nearkit::io
