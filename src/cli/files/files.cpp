#include "cli/files/files.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "files/naming.h"
#include "io/folder.h"

namespace nearkit::cli {
namespace {

/// Carries an error past the code that would put an output's name in front.
struct JobFault {
  std::exception_ptr fault;
};

}  // namespace

Files::Files(const std::map<std::string, std::string>& inputs, CommonOptions common, TableOptions table)
    : common_(std::move(common)), table_(std::move(table)), memory_left_(io::limit_of(common_.execution.memory)) {
  table_.hints.keeps_empty_rows = skips_rows();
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
  for (const auto& [role, input] : inputs_) {
    if (!io::is_folder(input.path.file)) continue;
    const auto shards = io::naming_errors(input.name, [&] { return io::list_shards(input.path.file); });
    paths.insert(paths.end(), shards.begin(), shards.end());
  }
  outputs_ = io::OutputSet(std::move(paths));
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

void Files::add_array_writer(const std::string& path, const std::function<void(io::Sink&, io::ArrayFormat)>& writer) {
  if (path.empty()) return;
  const auto format =
      format_of<io::ArrayFormat>(path, {{".csv", io::ArrayFormat::csv}, {".npy", io::ArrayFormat::npy}});
  add_writer(path, [writer, format](io::Sink& sink) { writer(sink, format); });
}

void Files::add_job_writer(const std::string& path, const io::OutputSet::Writer& writer) {
  add_writer(path, [writer](io::Sink& sink) {
    try {
      writer(sink);
    } catch (const InvalidInput&) {
      throw JobFault{std::current_exception()};
    }
  });
}

void Files::add_side_file(const std::string& role, const std::string& path) {
  const io::OutputSet outputs = outputs_;
  add_writer(path, {});
  outputs_ = outputs;
  name_role(role, path);
}

void Files::count_memory(int64_t bytes) {
  memory_left_ -= bytes;
  const int64_t limit = common_.execution.memory;
  if (limit > 0 && memory_left_ < 0) detail::refuse_memory(limit, limit - memory_left_);
}

Execution Files::execution() const {
  Execution execution = common_.execution;
  // 0 would lift the limit.
  if (execution.memory > 0) execution.memory = std::max<int64_t>(memory_left_, 1);
  return execution;
}

void Files::check_unchanged() const {
  for (const auto& [role, input] : inputs_) {
    const WatchedFile* file = input.file.get();
    const auto is_in_file = [&](const io::Bytes& bytes) { return file->holds(bytes.view.data()); };
    if (file != nullptr && std::ranges::any_of(storage_, is_in_file))
      io::naming_errors(input.name, [&] { file->check(); });
  }
}

void Files::watch_inputs(Execution& execution) const {
  execution.progress = [this, shown = execution.progress, since = Stopwatch()](const Progress& progress) mutable {
    io::SignalDeferral::check();
    if (since.seconds() > 0.1) {
      check_unchanged();
      since = {};
    }
    return !shown || shown(progress);
  };
}

void Files::commit(Report& report, const std::function<void()>& complete) const {
  const auto show_report = [&] {
    check_unchanged();
    if (complete) complete();
    report.warnings.insert(report.warnings.begin(), warnings_.begin(), warnings_.end());
    show(report, common_.json, common_.quiet, outputs_.uses_standard_output());
  };
  try {
    outputs_.commit(show_report);
  } catch (const JobFault& job) {
    std::rethrow_exception(job.fault);
  } catch (const std::exception&) {
    check_unchanged();
    throw;
  }
}

void Files::warn(const std::string& role, const std::string& cause) {
  const std::string warning = inputs_.at(role).name + ": " + cause;
  if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(warning);
}

std::string Files::describe_column(const std::string& role, int64_t position) const {
  const Input& input = inputs_.at(role);
  return input.source->describe_column(input.columns.empty() ? position : input.columns[position]);
}

std::string Files::describe(detail::Place place) const {
  const auto found = inputs_.find(place.argument);
  if (found == inputs_.end()) return place.words();
  const Input& input = found->second;
  if (place.row && *place.row < std::ssize(kept_rows_) && place.argument != "initial_centers") {
    place.row = kept_rows_[*place.row];
  }
  place.argument = input.name;
  // The library knows a text label by its position.
  if (place.label && !input.texts.empty()) {
    return text(input.name, ": label '", io::printable(input.texts.at(*place.label)), "' ");
  }
  if (input.source == nullptr || !place.row) return place.words();
  // A table is read again to find the line.
  if (input.file != nullptr) io::naming_errors(input.name, [&] { input.file->check(); });

  std::optional<int64_t> row = place.row, column = place.column;
  if (input.transposed) column = std::exchange(row, 0);
  if (!column && input.columns.size() == 1 && input.source->width() > 1) column = 0;
  if (column && *column < std::ssize(input.columns)) column = input.columns[*column];
  return text(input.name, ": ", input.source->describe_row(*row), place.row_index,
              column ? ", " + input.source->describe_column(*column) : "", " ");
}

}  // namespace nearkit::cli
