#include "cli/files.h"

#include <algorithm>
#include <utility>

namespace nearkit::cli {
namespace {

std::string describe_size(const MatrixView& view) {
  return std::to_string(view.rows()) + " rows and " + std::to_string(view.cols()) + " columns";
}

}  // namespace

Files::Files(std::map<std::string, std::string> inputs, const CommonOptions& common)
    : inputs_(std::move(inputs)),
      common_(common),
      memory_left_(common.execution.memory > 0 ? common.execution.memory : io::no_limit) {
  std::erase_if(inputs_, [](const auto& input) { return input.second.empty(); });
  std::vector<std::string> paths;
  for (const auto& [role, path] : inputs_) paths.push_back(path);
  if (std::count(paths.begin(), paths.end(), "-") > 1) throw UsageError("only one input can come from standard input");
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
  try {
    outputs_.add(path, std::move(writer));
  } catch (const InvalidInput& error) {
    throw UsageError(error.what());
  }
  if (common_.json && outputs_.uses_standard_output()) {
    throw UsageError("--json and the output '" + path + "' cannot share standard output");
  }
}

MatrixView Files::read_matrix(const std::string& role) {
  const io::Array& array = arrays_.emplace_back(io::read_array(inputs_.at(role), memory_left_));
  if (array.view.rows() == 0 || array.view.cols() == 0) {
    throw InvalidInput(with_file_name(role + ": holds no values: it has " + describe_size(array.view)));
  }
  memory_left_ -= array.storage.allocated;
  io::touch_pages(array.storage);
  return array.view;
}

VectorView Files::read_vector(const std::string& role) {
  const MatrixView view = read_matrix(role);
  if (view.cols() == 1) return {view.data(), view.type(), view.rows(), view.row_stride_bytes()};
  if (view.rows() == 1) return {view.data(), view.type(), view.cols(), view.col_stride_bytes()};
  throw InvalidInput(with_file_name(role + ": must be a single column, but has " + describe_size(view)));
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
  report.standard_output_taken = outputs_.uses_standard_output();
}

std::string Files::with_file_name(const std::string& message) const {
  const size_t colon = message.find(": ");
  const auto input = inputs_.find(message.substr(0, colon));
  if (colon == std::string::npos || input == inputs_.end()) return message;
  return io::input_name(input->second) + message.substr(colon);
}

}  // namespace nearkit::cli
