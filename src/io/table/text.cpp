#include "io/table/text.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <span>

#include "files/naming.h"
#include "io/table/records.h"

namespace nearkit::io {
namespace {

using namespace std::string_view_literals;

/// The one that is given, or else that which the first bytes show. Null for an encoding of which ASCII is a part.
const char* encoding_of(std::string_view file, const std::string& given) {
  if (!given.empty()) return given.c_str();
  if (file.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (file.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (file.starts_with("\xff\xfe")) return "UTF-16LE";
  if (file.starts_with("\xfe\xff")) return "UTF-16BE";
  if (file.size() < 4) return nullptr;
  if (file[0] != 0 && file[1] == 0 && file[2] != 0 && file[3] == 0) return "UTF-16LE";
  if (file[0] == 0 && file[1] != 0 && file[2] == 0 && file[3] != 0) return "UTF-16BE";
  return nullptr;
}

/// A ninth of random bytes are control codes, while text has a stray one at most.
void refuse_binary(std::string_view file) {
  const std::string_view start = file.substr(0, 4096);
  const auto is_control = [](unsigned char byte) { return byte < '\t' || (byte > '\r' && byte < ' ' && byte != 0x1b); };
  if (std::ranges::count_if(start, is_control) <= 1 + std::ssize(start) / 32) return;
  reject("is in no known format: not a table of text, .npy, .npz, IDX, .fvecs, .bvecs, PNG or JPEG");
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
  if (const char* name = encoding_of(file.view, encoding)) {
    std::optional<Bytes> converted = convert_text(file.view, name, "UTF-8", memory_limit - file.allocated);
    if (!converted && !encoding.empty()) reject("is not valid ", encoding, " text; give another --encoding");
    if (!converted) reject("starts as ", name, " text, but is damaged or truncated");
    file = std::move(*converted);
  }
  refuse_binary(file.view);
  return file;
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

bool is_utf8(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; }) || convert_text(text, "UTF-8");
}

std::string to_utf8(std::string_view text) {
  if (is_utf8(text)) return std::string(text);
  if (const std::optional<Bytes> converted = convert_text(text, "WINDOWS-1252")) return std::string(converted->view);
  // Windows-1252 leaves five bytes undefined, and Latin-1 none.
  return std::string(convert_text(text, "ISO-8859-1").value().view);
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

std::string printable(std::string_view text) {
  std::string shown = to_utf8(text);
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
