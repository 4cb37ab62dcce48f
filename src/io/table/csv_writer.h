// Writes CSV in UTF-8, a cell at a time.
#pragma once

#include <array>
#include <charconv>
#include <string>
#include <string_view>

#include "files/sink.h"

namespace nearkit::io {

class CsvWriter {
 public:
  /// A row ends after `width` cells.
  CsvWriter(Sink& sink, char separator, int64_t width) : sink_(sink), separator_(separator), width_(width) {}

  /// Quoted where CSV needs it, or it could pass for a gap. Unless `verbatim`, an apostrophe goes before what a
  /// spreadsheet would take for a formula, a number or a date. The table reader takes it off again.
  void text(std::string_view text, bool verbatim = false);

  /// The shortest text that reads back as the same value, whatever the locale.
  template <class T>
  void number(T value) {
    std::array<char, 32> digits{};  // The longest double takes 24 characters.
    cell({digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr});
  }

  void gap() { cell(""); }

  /// For text that needs neither quotes nor an apostrophe.
  void cell(std::string_view text) {
    // Readers skip an empty line.
    sink_.write(width_ == 1 && text.empty() ? "\"\"" : text);
    if (++column_ == width_) column_ = 0;
    sink_.write({column_ == 0 ? "\n" : &separator_, 1});
  }

 private:
  Sink& sink_;
  char separator_;
  int64_t width_, column_ = 0;
};

/// Whether a spreadsheet would compute it.
bool is_formula(std::string_view text);

/// Undoes the apostrophe of CsvWriter::text.
std::string without_text_mark(std::string text);

}  // namespace nearkit::io
