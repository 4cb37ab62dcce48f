// What a command has to say, for people and as JSON.
#pragma once

#include <cstdint>
#include <iomanip>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "nearkit/execution.h"
#include "runtime/host/stopwatch.h"
#include "runtime/text.h"

namespace nearkit::cli {

/// A JSON object.
struct Value;
using Record = std::vector<std::pair<std::string, Value>>;
struct Value : std::variant<bool, int64_t, double, std::string, std::vector<int64_t>, std::vector<double>,
                            std::vector<std::string>, std::vector<Record>> {
  using variant::variant;
};

/// On one line.
std::string to_json(const Record& record);

/// With this many digits after the point.
inline std::string decimals(double value, int digits) {
  return detail::text(std::fixed, std::setprecision(digits), value);
}

/// Lines whose cells stand in columns: the first `left` to the left, and the others to the right.
using TextTable = std::vector<std::vector<std::string>>;
std::string aligned(const TextTable& rows, size_t left = 1);

struct Report {
  std::string target;
  double seconds = 0;  ///< The work on data that is already in memory.
  std::vector<std::string> warnings{};
  Record fields{};        ///< The command's own part of the JSON object.
  std::string summary{};  ///< Whole lines.

  /// The list among the fields that has this key. It starts empty.
  std::vector<Record>& list(const std::string& key);

  /// Adds a line to the summary, with its label in a column of its own.
  void say(std::string_view label, const auto&... parts) {
    summary += detail::text(std::left, std::setw(12), label, parts..., "\n");
  }
  void say_time() { say("time", decimals(seconds, 3), " s on ", target); }
};

/// To standard output. A failed write is an error, so that a script never takes half a report for a whole one.
void print(std::string_view text);

/// To standard error, as one line after the tool's name, whatever a file or its name put into the message.
void print_message(std::string message);

/// The warnings, and then one JSON object on one line, or else the summary unless `quiet`. That goes to standard error
/// where an output has taken standard output.
void show(const Report& report, bool json, bool quiet, bool standard_output_taken = false);

/// Shows a call's progress on one line of standard error, and clears that line when destroyed.
class ProgressBar {
 public:
  /// Becomes the callback of `execution`, unless `quiet` is set or standard error is no terminal.
  ProgressBar(Execution& execution, bool quiet);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

 private:
  void draw(const Progress& progress);

  std::string stage_;
  detail::Stopwatch since_drawn_;
  int drawn_width_ = 0;
};

}  // namespace nearkit::cli
