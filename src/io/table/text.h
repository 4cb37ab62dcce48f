// Encodings, and text in messages.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/bytes.h"

namespace nearkit::io {

/// The encodings have iconv's names. Nothing if the text is not valid in the first.
std::optional<Bytes> convert_text(std::string_view text, const char* from, const char* to = "UTF-8",
                                  int64_t memory_limit = no_limit);

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// The file in UTF-8. Its encoding is that of its byte-order mark, or else the one given, or else UTF-8, which stays in
/// place. Bytes that are no text in that encoding are an error.
Bytes decode_text(Bytes file, const std::string& encoding, int64_t memory_limit);

/// Throws if these first bytes of a file show that it is no table.
void check_start_of_text(std::string_view start, const std::string& encoding);

inline int64_t count_characters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xc0) != 0x80; });
}

/// Removes a line and its end from the text, and returns the line.
std::string_view take_line(std::string_view& text);

/// Whether they differ at most in the case of ASCII letters.
bool same_word(std::string_view left, std::string_view right);

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);

/// Its runs of ASCII letters, in lower case: "centroid_lat", "decimalLatitude" and "Lat (N)" each have two. Empty words
/// may come between, and the last is empty unless the name ends in a letter.
std::vector<std::string> words_in(std::string_view name);

/// In either case.
inline bool has_extension(std::string_view path, std::string_view extension) {
  return path.size() >= extension.size() && same_word(path.substr(path.size() - extension.size()), extension);
}

/// As it can go to a terminal: in UTF-8, on one line, and cut short if it is long.
std::string printable(std::string_view text);
inline std::string quote(std::string_view text) { return std::string("'").append(printable(text)).append("'"); }

/// The first few with commas between, and how many more there are.
std::string short_list(const std::vector<std::string>& items);
std::string quote_list(std::vector<std::string> items);

}  // namespace nearkit::io
