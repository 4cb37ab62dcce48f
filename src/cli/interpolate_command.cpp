#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

#include "cli/interpolation_output.h"
#include "cli/interpolation_strips.h"
#include "cli/progress_bar.h"
#include "cli/values.h"
#include "runtime/text.h"

namespace nearkit::cli {
namespace {

struct Request {
  std::string points, queries, output, saved_case;
  Grid grid;
  InterpolateOptions options;
  TableOptions table;
};

/// Reads exactly as many numbers as there are variables, with a separator between them.
template <class T>
bool read_numbers(std::string_view text, char separator, std::initializer_list<T*> variables) {
  if (text.ends_with(separator)) return false;
  for (T* variable : variables) {
    const std::string_view word = detail::take_word(text, separator);
    const auto [end, status] = std::from_chars(word.begin(), word.end(), *variable);
    if (status != std::errc() || end != word.end() || !std::isfinite(static_cast<double>(*variable))) return false;
  }
  return text.empty();
}

Setter grid_size(Grid& grid) {
  return [&grid](const std::string& text) {
    if (!read_numbers(text, 'x', {&grid.width, &grid.height}) || std::min(grid.width, grid.height) < 1 ||
        std::max(grid.width, grid.height) > INT32_MAX) {
      reject_value(text, "a width and a height in cells, such as 800x600");
    }
  };
}

Setter grid_bounds(Grid& grid) {
  return [&grid](const std::string& text) {
    Bounds& b = grid.bounds.emplace();
    if (!read_numbers(text, ',', {&b.xmin, &b.ymin, &b.xmax, &b.ymax}) || b.xmin >= b.xmax || b.ymin >= b.ymax) {
      reject_value(text, "XMIN,YMIN,XMAX,YMAX with each minimum below its maximum");
    }
  };
}

std::string joined(const io::Names& names, const std::string& before) {
  std::string text;
  for (const std::string& name : names) text.append(text.empty() ? before : ", ").append(name);
  return text;
}

void describe(const InterpolationJob& job, const Strips& strips, const Files& files, Report& report) {
  const Bounds& b = strips.strip.bounds;
  const int64_t queries = job.grid ? job.grid->width * job.grid->height : job.queries.rows();
  report.seconds = strips.seconds;
  report.fields = {{"points", strips.points()}, {"queries", queries}, {"no_data", strips.without_data}};
  std::ostringstream text;
  text << std::setprecision(12) << "points      " << strips.points() << joined(files.column_names("points"), " at ")
       << joined(files.column_names("values"), ", with ") << "\n";
  if (job.grid) {
    report.fields.emplace_back("bounds", std::vector{b.xmin, b.ymin, b.xmax, b.ymax});
    text << "grid        " << job.grid->width << " x " << job.grid->height << ", bounds " << b.xmin << "," << b.ymin
         << "," << b.xmax << "," << b.ymax << "\n";
  } else {
    text << "queries     " << queries << "\n";
  }
  if (job.votes()) report.fields.emplace_back("no_class", strips.strip.no_class);
  if (!job.texts.empty()) {
    std::vector<Record> classes;
    text << "classes    ";
    for (const std::string& name : job.texts) {
      if (classes.size() <= 20) text << (classes.size() < 20 ? detail::text(" ", classes.size(), "=", name) : " ...");
      classes.push_back({{"code", std::ssize(classes)}, {"text", name}});
    }
    text << "\n";
    report.fields.emplace_back("classes", classes);
  }
  if (std::isfinite(job.options.radius)) text << "no data     " << strips.without_data << " of " << queries << "\n";
  text << "time        " << std::fixed << std::setprecision(3) << strips.seconds << " s on " << report.target << "\n";
  report.summary = text.str();
}

void check_usage(const Request& request, ResultFormat format) {
  const bool on_grid = request.grid.width > 0;
  if (on_grid != request.queries.empty()) throw UsageError("give either --size for a grid, or --at for a list");
  if (!on_grid && request.grid.bounds) throw UsageError("--bounds go with --size, not with --at");
  if (!on_grid && format >= ResultFormat::asc) {
    throw UsageError(request.output + ": this format holds a grid; with --at, write .npy or .csv");
  }
  if (!request.saved_case.empty() && !request.saved_case.ends_with(".npz")) {
    throw UsageError(request.saved_case + ": the name of a saved case must end in .npz");
  }
}

Report run(const Request& request, const CommonOptions& common) {
  const ResultFormat format = result_format(request.output);
  check_usage(request, format);
  InterpolationJob job{.options = request.options};
  if (request.grid.width > 0) job.grid = request.grid;

  Report report;
  std::optional<ProgressBar> bar;
  std::optional<Strips> strips;
  Files files({{"points", request.points}, {"queries", request.queries}}, common, request.table);
  files.add_writer(request.output, [&](io::Sink& sink) {
    ResultWriter writer(sink, format, job, strips->strip, joined(files.column_names("values"), ""),
                        strips->picture_memory);
    do {
      writer.add(strips->strip);
    } while (strips->advance());
    writer.finish();
    report.warnings.insert(report.warnings.end(), writer.warnings.begin(), writer.warnings.end());
  });
  files.add_writer(request.saved_case, [&](io::Sink& sink) { write_case(sink, job); });

  read_inputs(files, !job.grid && !io::split_input_path(request.queries).part.empty(), job);
  if (format >= ResultFormat::asc && job.values.cols() > 1) {
    throw InvalidInput(detail::text(request.output, ": this format holds one value in a cell, but there are ",
                                    job.values.cols(), " columns of values; pick one with --columns X,Y,VALUE"));
  }
  Execution execution = files.execution();
  bar.emplace(execution, common.quiet || request.output == "-");
  files.naming_inputs([&] { strips.emplace(job, execution, format == ResultFormat::png); });
  report.target = strips->strip.target;
  report.warnings = job.warnings;
  report.warnings.insert(report.warnings.end(), strips->strip.warnings.begin(), strips->strip.warnings.end());
  files.commit(report);
  describe(job, *strips, files, report);
  return report;
}

}  // namespace

Command interpolate_command() {
  const auto request = std::make_shared<Request>();
  InterpolateOptions& options = request->options;
  std::vector<Argument> arguments{
      {"POINTS", "", "The known points: a table or an array of coordinates and then values", name(request->points),
       true},
      {"--size", "WxH", "Estimate the centers of a grid of W by H cells; row 0 is north", grid_size(request->grid)},
      {"--bounds", "XMIN,YMIN,XMAX,YMAX", "The grid's outer edges (default: the points' extent)",
       grid_bounds(request->grid)},
      {"--at", "QUERIES", "Estimate these places instead", name(request->queries)},
      {"-o", "OUT", "Write the results, as .npy or .csv, or a grid as ESRI .asc or a .png map", name(request->output),
       true},
      {"-k", "K", "The neighbours of each query (default: 11)", integer(options.k, 1)},
      {"--power", "P", "A neighbour weighs 1 / distance^P (default: 1)", non_negative(options.power)},
      {"--mode", "NAME", "mean (default) for numbers, or majority for classes",
       choice(options.mode, {{"mean", InterpolateMode::mean}, {"majority", InterpolateMode::majority}})},
      {"--radius", "R", "Use only points within this distance; without any, the result is no-data",
       non_negative(options.radius)},
      {"--lonlat", "", "Coordinates are longitude and latitude in degrees, and R is in kilometers",
       flag(options.lonlat)},
      {"--save-case", "OUT.npz", "Save the inputs and options, for 'nearkit check'", name(request->saved_case)},
  };
  add_table_arguments(
      arguments, request->table,
      "The coordinates and then the values, by name or by number from 0, such as x,y,zinc (default: all)");
  return {"interpolate", "Estimate values between scattered points, by inverse distance", std::move(arguments),
          [request](const CommonOptions& common) { return run(*request, common); }};
}

}  // namespace nearkit::cli
