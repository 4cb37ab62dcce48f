#include "io/table/text.h"

#include <iconv.h>

#include <array>
#include <cerrno>
#include <memory>
#include <span>

#include "files/naming.h"
#include "io/table/records.h"

namespace nearkit::io {
namespace {

using namespace std::string_view_literals;

/// That of a byte-order mark, or else the one that is given. Null for UTF-8.
const char* encoding_of(std::string_view file, const std::string& given) {
  if (file.starts_with(byte_order_mark)) return nullptr;
  if (file.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (file.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (file.starts_with("\xff\xfe")) return "UTF-16LE";
  if (file.starts_with("\xfe\xff")) return "UTF-16BE";
  return given.empty() ? nullptr : given.c_str();
}

/// A piece at a time, so that a large table is not copied.
bool is_utf8(std::string_view text) {
  for (size_t size = 0; !text.empty(); text.remove_prefix(size)) {
    size = std::min<size_t>(text.size(), 1 << 16);
    while (size < text.size() && (text[size] & 0xc0) == 0x80) ++size;
    const std::string_view piece = text.substr(0, size);
    uint8_t bits = 0;
    for (const char byte : piece) bits |= static_cast<uint8_t>(byte);
    if (bits >= 0x80 && !convert_text(piece, "UTF-8")) return false;
  }
  return true;
}

/// A ninth of random bytes are control codes, while text has a stray one at most.
void refuse_binary(std::string_view file) {
  const std::string_view start = file.substr(0, 4096);
  const auto is_control = [](unsigned char byte) { return byte < '\t' || (byte > '\r' && byte < ' ' && byte != 0x1b); };
  if (std::ranges::count_if(start, is_control) <= 1 + std::ssize(start) / 32) return;
  reject(
      "is in no known format: not a table of text, .npy, .npz, IDX, .fvecs, .bvecs, PNG or JPEG; "
      "if it is UTF-16 text, give --encoding utf-16le");
}

}  // namespace

std::optional<Bytes> convert_text(std::string_view text, const char* from, const char* to, int64_t memory_limit) {
  iconv_t converter = ::iconv_open(to, from);
  if (reinterpret_cast<intptr_t>(converter) == -1) reject("this system cannot convert ", from, " to ", to);
  const std::unique_ptr<void, int (*)(iconv_t)> cleanup(converter, ::iconv_close);
  GrowingBuffer buffer(memory_limit);
  char* in = const_cast<char*>(text.data());
  size_t in_left = text.size();
  for (bool ended = false; !ended;) {
    std::array<char, 1 << 14> chunk;
    char* out = chunk.data();
    size_t out_left = chunk.size();
    // A last call without input gives up a letter that was held back in case an accent followed.
    ended = in_left == 0;
    if (::iconv(converter, ended ? nullptr : &in, &in_left, &out, &out_left) == SIZE_MAX && errno != E2BIG) return {};
    std::copy(chunk.data(), out, buffer.extend(chunk.size() - out_left));
  }
  return buffer.release();
}

Bytes decode_text(Bytes file, const std::string& encoding, int64_t memory_limit) {
  const char* name = encoding_of(file.view, encoding);
  if (name != nullptr) {
    std::optional<Bytes> converted = convert_text(file.view, name, "UTF-8", memory_limit - file.allocated);
    if (!converted && name == encoding.c_str()) reject("is not valid ", encoding, " text; give another --encoding");
    if (!converted) reject("starts as ", name, " text, but is damaged or truncated");
    file = std::move(*converted);
  }
  refuse_binary(file.view);
  if (name != nullptr || is_utf8(file.view)) return file;
  int64_t line = 1;
  for (std::string_view rest = file.view; is_utf8(take_line(rest));) ++line;
  if (file.view.starts_with(byte_order_mark)) reject("starts as UTF-8 text, but line ", line, " is damaged");
  reject("line ", line, " is not UTF-8; save it as UTF-8, or name its encoding, such as --encoding windows-1252");
}

void check_start_of_text(std::string_view start, const std::string& encoding) {
  const char* name = encoding_of(start, encoding);
  // A character that is cut in two fails the conversion, and leaves the matter to decode_text.
  const Bytes converted = name != nullptr ? convert_text(start, name).value_or(Bytes{}) : Bytes{nullptr, start};
  refuse_binary(converted.view);
  if (converted.view.size() > max_cell_bytes && converted.view.find_first_of("\r\n\t ,;|") == std::string_view::npos) {
    reject("line 1, column 0 is longer than the limit of ", max_cell_bytes, " bytes");
  }
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  return line;
}

bool same_word(std::string_view left, std::string_view right) {
  const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [&](char a, char b) { return lower(a) == lower(b); });
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view other) { return same_word(word, other); });
}

std::vector<std::string> words_in(std::string_view name) {
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  std::vector<std::string> words(1);
  char previous = ' ';
  for (const char letter : name) {
    const bool is_upper = letter >= 'A' && letter <= 'Z';
    if (is_upper ? is_lower(previous) : !is_lower(letter)) words.emplace_back();
    if (is_upper || is_lower(letter)) words.back() += static_cast<char>(letter | 0x20);
    previous = letter;
  }
  return words;
}

std::string printable(std::string_view text) {
  std::string shown(text);
  if (!is_utf8(shown)) std::ranges::replace_if(shown, [](unsigned char byte) { return byte >= 0x80; }, '?');
  size_t end = 40;
  if (shown.size() > end) {
    while (end > 0 && (shown[end] & 0xc0) == 0x80) --end;
    shown.resize(end);
    shown += "...";
  }
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' ' || byte == '\x7f'; }, '?');
  return shown;
}

std::string short_list(const std::vector<std::string>& items) {
  constexpr size_t most = 20;
  const std::string list = joined(std::span(items).first(std::min(items.size(), most)));
  return items.size() > most ? text(list, " and ", items.size() - most, " more") : list;
}

std::string quote_list(std::vector<std::string> items) {
  for (std::string& item : items) item = quote(item);
  return short_list(items);
}

}  // namespace nearkit::io
