// The first records of a table, split by the separator that makes the most sense of them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "io/source.h"
#include "io/table/records.h"

namespace nearkit::io {

struct SampledRecord {
  std::vector<Cell> cells;
  std::vector<bool> numeric;  ///< Which cells are numbers.
  int64_t numbers = 0;        ///< How many are.
  const char* start = nullptr;
  int64_t line = 0;
  bool after_empty_line = false;

  /// The cells up to the last that is not empty.
  [[nodiscard]] int64_t used() const;
};

struct Sample {
  char separator = no_separator;
  std::vector<SampledRecord> records{};
  int64_t usual_size = 0;  ///< The cells in most records that hold numbers.
};

/// `line` is that on which the text starts.
Sample take_sample(std::string_view text, int64_t line, char separator);

/// The same, with the separator detected.
Sample take_best_sample(std::string_view text, int64_t line, const TableHints& hints);

}  // namespace nearkit::io
