// Writes CSV in UTF-8, a cell at a time.
#pragma once

#include <array>
#include <charconv>
#include <string>
#include <string_view>
#include <vector>

#include "io/sink.h"

namespace nearkit::io {

class CsvWriter {
 public:
  explicit CsvWriter(Sink& sink) : sink_(sink) {}

  /// Quoted where CSV needs it. An apostrophe goes before what a spreadsheet would take for a formula, a number or a
  /// date. The table reader takes it off again.
  void text(std::string_view text);

  /// The shortest text that reads back as the same value, whatever the locale.
  template <class T>
  void number(T value) {
    std::array<char, 32> digits{};  // The longest double takes 24 characters.
    cell({digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr});
  }

  void gap() { cell(""); }
  void end_row();

 private:
  void cell(std::string_view text) {
    if (cells_++ > 0) sink_.write(",");
    sink_.write(text);
    row_is_empty_ = cells_ == 1 && text.empty();
  }

  Sink& sink_;
  size_t cells_ = 0;
  bool row_is_empty_ = false;
};

/// Undoes the apostrophe of CsvWriter::text.
std::string without_text_mark(std::string text);

}  // namespace nearkit::io
