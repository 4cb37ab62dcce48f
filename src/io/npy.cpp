#include "io/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "files/naming.h"

namespace nearkit::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

/// In the order of ElementType. NumPy has no bfloat16.
constexpr std::array<std::string_view, 12> type_codes{"i1", "i2", "i4", "i8", "u1", "u2",
                                                      "u4", "u8", "f2", "",   "f4", "f8"};

/// Reads the few Python literals that a header can hold.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(std::string("'").append(token).append("'"));
  }

  std::string_view string() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) fail("a quoted string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool boolean() {
    if (accept("True")) return true;
    if (!accept("False")) fail("True or False");
    return false;
  }

  int64_t extent() {
    skip_space();
    int64_t value = 0;
    const auto [end, status] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (status != std::errc() || value < 0) fail("an extent from 0 to 2^63 - 1");
    rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
    accept("L");  // Python 2 marked long integers.
    return value;
  }

  /// Reads items up to `close`. Commas separate them, and one may follow the last.
  template <class ReadItem>
  void list(std::string_view close, const ReadItem& read_item) {
    while (!accept(close)) {
      read_item();
      if (!accept(",")) return expect(close);
    }
  }

 private:
  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  [[noreturn]] static void fail(const std::string& expected) { reject("damaged .npy header: expected ", expected); }

  std::string_view rest_;
};

const char* describe_kind(std::string_view code) {
  if (code.starts_with('O')) return "Python objects";
  if (code.starts_with('c')) return "complex numbers";
  if (code.find_first_of("SU") == 0) return "text";
  if (code.find_first_of("Mm") == 0) return "dates or times";
  return code.starts_with('V') ? "raw records" : "an unsupported type";
}

NpyHeader parse_dictionary(std::string_view text) {
  Layout layout;
  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  bool has_shape = false;
  Scanner scanner(text);
  scanner.expect("{");
  scanner.list("}", [&] {
    const std::string_view key = scanner.string();
    scanner.expect(":");
    if (key == "descr" && !descr) {
      if (scanner.accept("[")) reject("holds a structured array; save its fields as one array of numbers");
      descr = scanner.string();
    } else if (key == "fortran_order" && !fortran_order) {
      fortran_order = scanner.boolean();
    } else if (key == "shape" && !has_shape) {
      has_shape = true;
      scanner.expect("(");
      scanner.list(")", [&] { layout.shape.push_back(scanner.extent()); });
    } else {
      reject("damaged .npy header: unknown or repeated key '", key.substr(0, 16), "'");
    }
  });
  if (!descr || !fortran_order || !has_shape) {
    reject("damaged .npy header: it needs the keys 'descr', 'fortran_order' and 'shape'");
  }
  constexpr size_t max_axes = 64;  // NumPy's own limit.
  if (layout.shape.size() > max_axes) reject("damaged .npy header: more than 64 axes");
  layout.column_major = *fortran_order;
  if (descr->starts_with('<')) layout.byte_order = std::endian::little;
  if (descr->starts_with('>')) layout.byte_order = std::endian::big;
  return {layout, *descr, descr->substr(descr->find_first_of("<>|=") == 0 ? 1 : 0)};
}

}  // namespace

bool is_npy(std::string_view file) { return file.starts_with(magic); }

NpyHeader parse_any_npy_header(std::string_view file) {
  const auto require = [&](size_t bytes) {
    if (file.size() < bytes) reject("truncated: the file ends inside its .npy header");
  };
  const size_t length_at = magic.size() + 2;
  require(length_at);
  const int version = static_cast<uint8_t>(file[magic.size()]);
  if (version < 1 || version > 3) reject("has .npy version ", version, ", and only 1 to 3 are known");
  const size_t text_at = length_at + (version == 1 ? 2 : 4);
  require(text_at);
  const size_t length = unsigned_from(file.substr(length_at, text_at - length_at), std::endian::little);
  if (text_at + length > max_npy_header_bytes) {
    reject("the .npy header claims a length of ", length, " bytes, and the limit is ", max_npy_header_bytes);
  }
  require(text_at + length);
  NpyHeader header = parse_dictionary(file.substr(text_at, length));
  header.layout.header_bytes = static_cast<int64_t>(text_at + length);
  return header;
}

Layout parse_npy_header(std::string_view file) {
  NpyHeader header = parse_any_npy_header(file);
  const auto* known = std::ranges::find(type_codes, header.code == "b1" ? "u1" : header.code);
  if (known == type_codes.end() || known->empty()) {
    reject("holds ", describe_kind(header.code), " (dtype '", header.descr.substr(0, 16),
           "'); save it as bool, integers, float16, float32 or float64");
  }
  header.layout.type = static_cast<ElementType>(known - type_codes.begin());
  return header.layout;
}

std::string format_npy_header(ElementType type, std::span<const int64_t> shape) {
  const std::string_view code = type_codes.at(static_cast<size_t>(type));
  if (code.empty()) reject(".npy has no bfloat16 type");
  return format_npy_header(text(element_size(type) == 1 ? '|' : '<', code), shape);
}

std::string format_npy_header(const std::string& descr, std::span<const int64_t> shape) {
  static_assert(std::endian::native == std::endian::little);
  std::string text = "{'descr': '" + descr + "', 'fortran_order': False, 'shape': (" + joined(shape);
  text += shape.size() == 1 ? ",), }" : "), }";
  // The format asks that spaces and a newline bring the values to a multiple of 64 bytes.
  const size_t text_at = magic.size() + 4;
  text.append(63 - (text_at + text.size()) % 64, ' ').push_back('\n');

  std::string header(magic);
  header += {'\1', '\0', static_cast<char>(text.size() & 0xff), static_cast<char>(text.size() >> 8)};
  return header + text;
}

}  // namespace nearkit::io
