#include "cli/files.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>
#include <utility>

namespace nearkit::cli {
namespace {

/// Removes `word` and the number after it from the start of the text.
std::optional<int64_t> take_numbered(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word)) return {};
  int64_t number = 0;
  const auto [end, status] = std::from_chars(text.data() + word.size(), text.data() + text.size(), number);
  if (status != std::errc() || number < 0) return {};
  text.remove_prefix(end - text.data());
  return number;
}

}  // namespace

Files::Files(const std::map<std::string, std::string>& inputs, CommonOptions common, TableOptions table)
    : common_(std::move(common)),
      table_(std::move(table)),
      memory_left_(common_.execution.memory > 0 ? common_.execution.memory : io::no_limit) {
  std::vector<std::string> paths;
  int whole_standard_input = 0;
  for (const auto& [role, text] : inputs) {
    if (text.empty()) continue;
    io::InputPath path = io::split_input_path(text);
    const std::string name = io::input_name(path.file);
    // Roles share a file however its path is spelled.
    for (const std::string& earlier : paths) {
      std::error_code ignored;
      if (path.file != "-" && earlier != "-" && std::filesystem::equivalent(earlier, path.file, ignored))
        path.file = earlier;
    }
    inputs_.emplace(role, Input{name, path});
    paths.push_back(path.file);
    whole_standard_input += text == "-";
  }
  if (whole_standard_input > 1) throw UsageError("only one input can come from standard input");
  outputs_ = io::OutputSet(std::move(paths));
}

io::ArrayFormat Files::format_of(const std::string& path) {
  try {
    return io::array_format(path);
  } catch (const InvalidInput& error) {
    throw UsageError(error.what());
  }
}

void Files::add_writer(const std::string& path, io::OutputSet::Writer writer) {
  if (path.empty()) return;
  try {
    outputs_.add(path, std::move(writer));
  } catch (const InvalidInput& error) {
    throw UsageError(error.what());
  }
  if (common_.json && outputs_.uses_standard_output()) {
    throw UsageError("--json and the output '" + path + "' cannot share standard output");
  }
}

void Files::add_side_file(const std::string& role, const std::string& path) {
  const io::OutputSet outputs = outputs_;
  add_writer(path, {});
  outputs_ = outputs;
  inputs_.emplace(role, Input{path, {}});
}

void Files::count_memory(int64_t bytes) {
  memory_left_ -= bytes;
  const int64_t limit = common_.execution.memory;
  if (limit > 0 && memory_left_ < 0) throw detail::OverLimit(limit, limit - memory_left_);
}

Execution Files::execution() const {
  Execution execution = common_.execution;
  // 0 would lift the limit.
  if (execution.memory > 0) execution.memory = std::max<int64_t>(memory_left_, 1);
  return execution;
}

void Files::commit(Report& report) const {
  outputs_.commit();
  for (std::string& warning : report.warnings) warning = with_file_name(warning);
  report.warnings.insert(report.warnings.begin(), warnings_.begin(), warnings_.end());
  report.standard_output_taken = outputs_.uses_standard_output();
}

std::string Files::with_file_name(const std::string& message) const {
  const size_t colon = message.find(": ");
  const auto found = inputs_.find(message.substr(0, colon));
  if (colon == std::string::npos || found == inputs_.end()) return message;
  const Input& input = found->second;
  std::string_view rest = std::string_view(message).substr(colon + 2);
  std::string text = input.name + ": ";
  if (input.source == nullptr) return text.append(rest);

  std::optional<int64_t> row = take_numbered(rest, "row ");
  if (!row) return text.append(rest);
  std::optional<int64_t> column = take_numbered(rest, ", column ");
  if (input.transposed) column = std::exchange(row, 0);
  if (!column && input.columns.size() == 1 && input.source->width() > 1) column = 0;
  text += input.source->describe_row(*row);
  if (column) {
    if (*column < std::ssize(input.columns)) column = input.columns[*column];
    text.append(", ").append(input.source->describe_column(*column));
  }
  return text.append(rest);
}

}  // namespace nearkit::cli
