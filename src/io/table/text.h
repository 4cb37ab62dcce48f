// Encodings, and text in messages.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/bytes.h"

namespace nearkit::io {

/// Drops a byte-order mark, and converts UTF-16 and UTF-32 to UTF-8. Other text stays in place, since its digits and
/// separators are ASCII whatever its encoding. Bytes that are no text are an error.
Bytes decode_text(Bytes file, int64_t memory_limit);

/// The text itself if it is UTF-8, or else what it says in Windows-1252.
std::string to_utf8(std::string_view text);

/// Whether they differ at most in the case of ASCII letters.
bool same_word(std::string_view left, std::string_view right);

/// In single quotes, and cut short if it is long.
std::string quote(std::string_view text);

/// The first few with commas between, and how many more there are.
std::string short_list(const std::vector<std::string>& items);
std::string quote_list(std::vector<std::string> items);

}  // namespace nearkit::io
