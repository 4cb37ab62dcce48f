#include "io/npy_text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <optional>

#include "io/npy.h"
#include "nearkit/error.h"

namespace nearkit::io {
namespace {

/// Where a header has the "U12" of '<U12'.
struct TextCode {
  size_t at;
  size_t length;
  int64_t width;
};

std::optional<TextCode> find_text_code(std::string_view file) {
  if (!is_npy(file)) return std::nullopt;
  const size_t key = file.substr(0, 256).find("descr");
  if (key == std::string_view::npos) return std::nullopt;
  const size_t at = file.find_first_not_of("'\": <>=|", key + 5);
  if (at == std::string_view::npos || file[at] != 'U') return std::nullopt;
  uint32_t width = 0;
  const auto [end, status] = std::from_chars(file.data() + at + 1, file.data() + file.size(), width);
  if (status != std::errc() || end == file.data() + file.size()) return std::nullopt;
  return TextCode{at, static_cast<size_t>(end - file.data()) - at, width};
}

bool is_character(uint32_t code) { return code < 0xd800 || (code > 0xdfff && code <= 0x10ffff); }

/// The bytes that follow the first in UTF-8.
int continuations(uint32_t code) { return code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3; }

void append_utf8(std::string& text, uint32_t code) {
  constexpr std::array<uint32_t, 4> lead{0, 0xc0, 0xe0, 0xf0};
  int left = continuations(code);
  text += static_cast<char>(lead[static_cast<size_t>(left)] | code >> 6 * left);
  while (left-- > 0) text += static_cast<char>(0x80 | (code >> 6 * left & 0x3f));
}

std::optional<std::u32string> decode_utf8(std::string_view text) {
  std::u32string codes;
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<uint8_t>(text[at++]);
    const int ones = std::countl_one(lead);
    if (ones == 1 || ones > 4) return std::nullopt;
    const int more = std::max(ones - 1, 0);
    uint32_t code = lead & 0x7fU >> ones;
    for (int taken = 0; taken < more; ++taken, ++at) {
      if (at == text.size() || (text[at] & 0xc0) != 0x80) return std::nullopt;
      code = code << 6 | (text[at] & 0x3fU);
    }
    if (!is_character(code) || continuations(code) != more) return std::nullopt;
    codes += static_cast<char32_t>(code);
  }
  return codes;
}

}  // namespace

bool is_npy_of_texts(std::string_view file) { return find_text_code(file).has_value(); }

Shaped<std::string> parse_npy_texts(std::string_view file, int64_t memory_limit) {
  const std::optional<TextCode> code = find_text_code(file);
  if (!code) throw InvalidInput("does not hold text of NumPy's unicode type");
  // But for the type's name, the header is that of an array of uint32.
  std::string header(file.substr(0, max_npy_header_bytes));
  if (code->at + code->length >= header.size()) throw InvalidInput("damaged .npy header: the type has no end");
  const std::string as_numbers = std::string("u4") + header[code->at + code->length];
  header.replace(code->at, code->length + 1, as_numbers + std::string(code->length - 2, ' '));
  Layout layout = parse_npy_header(header);
  Shaped<std::string> texts{layout.shape, {}};
  if (layout.shape.size() > 2 || (layout.shape.size() == 2 && layout.shape[1] != 1)) {
    throw InvalidInput("holds " + describe_shape(layout) + " texts, where a single column is needed");
  }
  const int64_t count = layout.shape.empty() ? 1 : layout.shape[0];
  layout.shape = {count, code->width};
  if (file_bytes(layout) != std::ssize(file) || count > std::ssize(file)) {
    throw InvalidInput("damaged: the header claims " + describe_shape(layout) + " characters, but the file has " +
                       std::to_string(file.size()) + " bytes");
  }
  if (count * (int64_t{sizeof(std::string)} + code->width) > memory_limit) {
    throw InvalidInput("its " + std::to_string(count) + " texts need more than the memory limit leaves");
  }
  const char* next = file.data() + layout.header_bytes;
  texts.values.resize(static_cast<size_t>(count));
  for (std::string& text : texts.values) {
    for (int64_t place = 0; place < code->width; ++place) {
      std::array<char, 4> bytes{};
      std::copy_n(next, 4, bytes.begin());
      next += 4;
      if (layout.byte_order != std::endian::native) std::reverse(bytes.begin(), bytes.end());
      const auto character = std::bit_cast<uint32_t>(bytes);
      if (!is_character(character)) {
        throw InvalidInput("text " + std::to_string(&text - texts.values.data()) + " is not valid Unicode");
      }
      append_utf8(text, character);
    }
    text.erase(text.find_last_not_of('\0') + 1);
  }
  return texts;
}

std::vector<std::string> npy_text_elements(std::span<const std::string> texts) {
  const auto decode = [&](const std::string& text) {
    const std::optional<std::u32string> codes = decode_utf8(text);
    if (!codes || text.ends_with('\0')) {
      throw InvalidInput("text " + std::to_string(&text - texts.data()) +
                         (codes ? " ends in a zero byte, which .npy cannot hold" : " is not valid UTF-8"));
    }
    return *codes;
  };
  size_t width = 1;
  for (const std::string& text : texts) width = std::max(width, decode(text).size());
  std::vector<std::string> elements;
  for (const std::string& text : texts) {
    std::u32string codes = decode(text);
    codes.resize(width);
    elements.emplace_back(reinterpret_cast<const char*>(codes.data()), 4 * width);
  }
  return elements;
}

std::string format_npy_text_header(std::span<const std::string> elements, std::span<const int64_t> shape) {
  // The longer name of the type takes the place of some of the padding, of which one axis leaves over 30 spaces.
  std::string header = format_npy_header(ElementType::uint32, shape);
  const std::string code = std::string("U").append(std::to_string(elements.empty() ? 1 : elements[0].size() / 4));
  header.replace(header.find("u4"), 2, code);
  return header.erase(header.size() - 1 - (code.size() - 2), code.size() - 2);
}

std::string format_npy_texts(std::span<const std::string> texts, std::span<const int64_t> shape) {
  const std::vector<std::string> elements = npy_text_elements(texts);
  std::string file = format_npy_text_header(elements, shape);
  for (const std::string& element : elements) file += element;
  return file;
}

}  // namespace nearkit::io
