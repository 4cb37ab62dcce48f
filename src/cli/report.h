// What a command has to say, for people and as JSON.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace nearkit::cli {

using Record = std::vector<std::pair<std::string, std::variant<bool, int64_t, double, std::string>>>;
using Value =
    std::variant<bool, int64_t, double, std::vector<int64_t>, std::vector<double>, std::string, std::vector<Record>>;

struct Report {
  std::string target;
  double seconds = 0;  ///< The work on data that is already in memory.
  std::vector<std::string> warnings{};
  std::vector<std::pair<std::string, Value>> fields{};  ///< The command's own part of the JSON object.
  std::string summary{};                                ///< Whole lines.
  bool standard_output_taken = false;                   ///< An output went there, so the summary must not.
  std::string failure{};  ///< If not empty, the report is shown and the tool then fails with this message.
};

/// One object on one line.
std::string to_json(const Report& report);

}  // namespace nearkit::cli
