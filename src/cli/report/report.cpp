#include "cli/report/report.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "files/naming.h"
#include "files/sink.h"
#include "io/table/text.h"

namespace nearkit::cli {
namespace {

using Json = nlohmann::ordered_json;

Json convert(const auto& value) { return value; }
Json convert(const std::vector<Record>& records);

Json convert(const Record& record) {
  Json object = Json::object();
  for (const auto& [key, value] : record) object[key] = std::visit([](const auto& v) { return convert(v); }, value);
  return object;
}

Json convert(const std::vector<Record>& records) {
  Json list = Json::array();
  for (const Record& record : records) list.push_back(convert(record));
  return list;
}

}  // namespace

std::string to_json(const Record& record) {
  // File and device names need not be UTF-8.
  return convert(record).dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::vector<Record>& Report::list(const std::string& key) {
  const auto field = std::ranges::find(fields, key, &Record::value_type::first);
  Value& value = field != fields.end() ? field->second : fields.emplace_back(key, std::vector<Record>()).second;
  return std::get<std::vector<Record>>(value);
}

std::string aligned(const TextTable& rows, size_t left) {
  std::vector<int64_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t col = 0; col < row.size(); ++col) widths[col] = std::max(widths[col], io::count_characters(row[col]));
  }
  std::string lines;
  for (const auto& row : rows) {
    for (size_t col = 0; col < row.size(); ++col) {
      const std::string padding(widths[col] - io::count_characters(row[col]), ' ');
      lines.append(col > 0 ? "  " : "").append(col < left ? row[col] + padding : padding + row[col]);
    }
    lines.erase(lines.find_last_not_of(' ') + 1).push_back('\n');
  }
  return lines;
}

void print(std::string_view text) {
  io::naming_errors("standard output", [&] {
    io::Sink sink(STDOUT_FILENO);
    sink.write(text);
    sink.flush();
  });
}

void print_message(std::string message) {
  std::replace_if(message.begin(), message.end(), [](unsigned char c) { return c < ' ' || c == '\x7f'; }, '?');
  std::fprintf(stderr, "nearkit: %s\n", message.c_str());
}

void show(const Report& report, bool json, bool quiet, bool standard_output_taken) {
  for (const std::string& warning : report.warnings) print_message("warning: " + warning);
  if (json) {
    Record all{{"target", report.target}, {"seconds", report.seconds}};
    all.insert(all.end(), report.fields.begin(), report.fields.end());
    all.emplace_back("warnings", report.warnings);
    print(to_json(all));
  } else if (!quiet && standard_output_taken) {
    std::fputs(report.summary.c_str(), stderr);
  } else if (!quiet) {
    print(report.summary);
  }
}

ProgressBar::ProgressBar(Execution& execution, bool quiet) {
  if (quiet || ::isatty(STDERR_FILENO) == 0) return;
  execution.progress = [this](const Progress& progress) {
    draw(progress);
    return true;
  };
}

// Spaces, and no escape codes, so that any terminal will do.
ProgressBar::~ProgressBar() {
  if (drawn_width_ > 0) std::fprintf(stderr, "\r%*s\r", drawn_width_, "");
}

void ProgressBar::draw(const Progress& progress) {
  constexpr double redraw_seconds = 0.1;
  if (progress.stage == stage_ && since_drawn_.seconds() < redraw_seconds) return;
  stage_ = progress.stage;
  since_drawn_ = {};

  constexpr int64_t width = 30;
  const int64_t filled = std::clamp<int64_t>(width * progress.done / std::max<int64_t>(progress.total, 1), 0, width);
  std::string bar(width, '.');
  std::fill_n(bar.begin(), filled, '#');
  const std::string line = detail::text(stage_, " [", bar, "] ", progress.done, "/", progress.total);
  drawn_width_ = std::max(drawn_width_, static_cast<int>(line.size()));
  std::fprintf(stderr, "\r%-*s", drawn_width_, line.c_str());
}

}  // namespace nearkit::cli
