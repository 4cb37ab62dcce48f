#include "io/table/text.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <optional>

#include "nearkit/error.h"

namespace nearkit::io {
namespace {

using namespace std::string_view_literals;

/// Nothing if the text is not valid in that encoding.
std::optional<Bytes> convert(std::string_view text, const char* encoding, int64_t memory_limit) {
  iconv_t converter = ::iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) throw Error(std::string("this system cannot decode ") + encoding);
  const std::unique_ptr<void, int (*)(iconv_t)> cleanup(converter, ::iconv_close);
  GrowingBuffer buffer(memory_limit);
  char* in = const_cast<char*>(text.data());
  for (size_t in_left = text.size(); in_left > 0;) {
    std::array<char, 1 << 14> chunk;
    char* out = chunk.data();
    size_t out_left = chunk.size();
    if (::iconv(converter, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) && errno != E2BIG) return {};
    std::copy(chunk.data(), out, buffer.extend(chunk.size() - out_left));
  }
  return buffer.release();
}

/// Null for an encoding of which ASCII is a part.
const char* wide_encoding(std::string_view file) {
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
bool is_binary(std::string_view file) {
  const std::string_view start = file.substr(0, 4096);
  const auto is_control = [](unsigned char byte) { return byte < '\t' || (byte > '\r' && byte < ' ' && byte != 0x1b); };
  return std::count_if(start.begin(), start.end(), is_control) > 1 + std::ssize(start) / 32;
}

}  // namespace

Bytes decode_text(Bytes file, int64_t memory_limit) {
  if (const char* encoding = wide_encoding(file.view)) {
    std::optional<Bytes> converted = convert(file.view, encoding, memory_limit - file.allocated);
    if (!converted) throw InvalidInput(std::string("starts as ") + encoding + " text, but is damaged or truncated");
    file = std::move(*converted);
  }
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  while (file.view.starts_with(byte_order_mark)) file.view.remove_prefix(byte_order_mark.size());
  if (is_binary(file.view)) {
    throw InvalidInput("is in no known format: not a table of text, .npy, .npz, IDX, .fvecs, .bvecs, PNG or JPEG");
  }
  return file;
}

std::string to_utf8(std::string_view text) {
  if (std::all_of(text.begin(), text.end(), [](unsigned char byte) { return byte < 0x80; })) return std::string(text);
  for (const char* encoding : {"UTF-8", "WINDOWS-1252"}) {
    if (const std::optional<Bytes> converted = convert(text, encoding, no_limit)) return std::string(converted->view);
  }
  // Windows-1252 leaves five bytes undefined, and Latin-1 none.
  return std::string(convert(text, "ISO-8859-1", no_limit).value().view);
}

bool same_word(std::string_view left, std::string_view right) {
  const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [&](char a, char b) { return lower(a) == lower(b); });
}

std::string quote(std::string_view text) {
  std::string shown = to_utf8(text);
  size_t end = 40;
  if (shown.size() > end) {
    while (end > 0 && (shown[end] & 0xc0) == 0x80) --end;
    shown.resize(end);
    shown += "...";
  }
  std::replace(shown.begin(), shown.end(), '\0', '?');
  return std::string("'").append(shown).append("'");
}

std::string short_list(const std::vector<std::string>& items) {
  constexpr size_t most = 20;
  std::string list;
  for (size_t i = 0; i < std::min(items.size(), most); ++i) list.append(i > 0 ? ", " : "").append(items[i]);
  return items.size() > most ? list + " and " + std::to_string(items.size() - most) + " more" : list;
}

std::string quote_list(std::vector<std::string> items) {
  for (std::string& item : items) item = quote(item);
  return short_list(items);
}

}  // namespace nearkit::io
