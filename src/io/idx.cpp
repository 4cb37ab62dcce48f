#include "io/idx.h"

#include <optional>

#include "nearkit/error.h"

namespace nearkit::io {
namespace {

std::optional<ElementType> type_of_code(char code) {
  switch (code) {
    case 0x08:
      return ElementType::uint8;
    case 0x09:
      return ElementType::int8;
    case 0x0b:
      return ElementType::int16;
    case 0x0c:
      return ElementType::int32;
    case 0x0d:
      return ElementType::float32;
    case 0x0e:
      return ElementType::float64;
    default:
      return std::nullopt;
  }
}

}  // namespace

bool is_idx(std::string_view file) { return file.size() >= 4 && file[0] == 0 && file[1] == 0 && type_of_code(file[2]); }

Layout parse_idx_header(std::string_view file) {
  const size_t header_bytes = 4 + 4 * size_t{static_cast<uint8_t>(file[3])};
  if (file.size() < header_bytes) throw InvalidInput("truncated: the file ends inside its IDX header");
  Layout layout{.type = type_of_code(file[2]).value(),
                .byte_order = std::endian::big,
                .header_bytes = static_cast<int64_t>(header_bytes)};
  for (size_t at = 4; at < header_bytes; at += 4) {
    int64_t extent = 0;
    for (const char byte : file.substr(at, 4)) extent = extent << 8 | static_cast<uint8_t>(byte);
    layout.shape.push_back(extent);
  }
  return layout;
}

}  // namespace nearkit::io
