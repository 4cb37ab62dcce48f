// Splits text into records and cells, as RFC 4180 does, for any separator and any line ends.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nearkit::io {

inline constexpr int64_t max_table_columns = int64_t{1} << 20;
inline constexpr int64_t max_cell_bytes = int64_t{1} << 20;

/// The separator of a table with one column.
inline constexpr char no_separator = '\n';

struct Cell {
  std::string_view text;  ///< Without its quotes and the spaces round it. Quotes within are still doubled.
  bool quoted = false;
};

/// With the spaces that stand within its quotes.
Cell untrimmed(Cell cell);

/// What a cell says, without doubled quotes.
std::string cell_text(const Cell& cell);

/// A cursor. A copy goes on from the same place.
class Records {
 public:
  /// The separator ' ' stands for any run of spaces and tabs. `line` is that on which the text starts.
  Records(std::string_view text, char separator, int64_t line = 1);

  /// Moves to the next record that is not empty. False at the end.
  bool next();

  /// From now on, an empty record of at least `cells` cells counts, if one that is not empty follows.
  void keep_empty_records(int64_t cells);

  /// Passes over a whole line of that many bytes, which the caller has read.
  void skip_line(size_t bytes) {
    start_ = at_;
    at_ += bytes;
    line_ = next_line_++;
  }

  [[nodiscard]] const std::vector<Cell>& cells() const { return cells_; }

  /// Where the record starts.
  [[nodiscard]] int64_t line() const { return line_; }
  [[nodiscard]] const char* start() const { return start_; }

  /// The text after the record, and the line on which that starts.
  [[nodiscard]] std::string_view rest() const { return {at_, end_}; }
  [[nodiscard]] int64_t next_line() const { return next_line_; }

 private:
  void read_record();
  Cell read_cell();
  bool read_quoted(Cell& cell);
  [[nodiscard]] const char* skip_padding(const char* at) const;
  [[nodiscard]] bool ends_cell(const char* at) const { return at == end_ || stops_[static_cast<uint8_t>(*at)]; }
  [[noreturn]] void fail(const std::string& cause) const;

  const char* start_;
  const char* at_;
  const char* end_;
  char separator_;
  std::array<bool, 256> stops_{};
  int64_t line_ = 0;
  int64_t next_line_;
  std::vector<Cell> cells_;
  int64_t least_empty_cells_ = 0;
  const char* filled_end_;  ///< Empty records before this count.
};

}  // namespace nearkit::io
