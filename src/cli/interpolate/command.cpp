#include <algorithm>
#include <cmath>
#include <iomanip>

#include "cli/interpolate/output.h"

namespace nearkit::cli {
namespace {

struct Request {
  std::string points, queries, output, saved_case;
  Grid grid;
  InterpolateOptions options;
  OutputSettings settings;
  TableOptions table;

  [[nodiscard]] bool on_sphere() const { return options.lonlat || (settings.crs && settings.crs->geographic); }
};

/// Reads exactly as many numbers as there are variables, with a separator between them.
template <class T>
bool read_numbers(std::string_view text, char separator, std::initializer_list<T*> variables) {
  if (text.ends_with(separator)) return false;
  for (T* variable : variables) {
    if (!read_number(detail::take_word(text, separator), *variable) || !std::isfinite(*variable)) return false;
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
    if (!read_numbers(text, ',', {&b.xmin, &b.ymin, &b.xmax, &b.ymax}) || b.xmin == b.xmax || b.ymin >= b.ymax) {
      reject_value(text, "XMIN,YMIN,XMAX,YMAX with each minimum below its maximum");
    }
  };
}

Setter epsg_code(std::optional<io::Crs>& crs) {
  return [&crs](const std::string& text) {
    uint16_t code = 0;
    const bool is_code = io::same_word(text.substr(0, 5), "EPSG:") && read_number(text.substr(5), code);
    crs = is_code ? io::find_crs(code) : std::nullopt;
    if (!crs) reject_value(text, "the EPSG code of a projected system or of one in degrees, such as EPSG:28992");
  };
}

/// A picture shows a fraction of a larger grid, and all of it would be computed first.
constexpr int64_t kMostPictureSide = 10'000'000, kMostPictureCells = 10'000'000'000;

void describe(const InterpolationJob& job, const Strips& strips, const Files& files, Report& report) {
  const Bounds& b = strips.strip.bounds;
  const int64_t queries = job.grid ? job.grid->width * job.grid->height : job.queries.rows();
  report.seconds = strips.seconds;
  report.fields = {{"points", strips.points()}, {"queries", queries}, {"no_data", strips.without_data}};
  const auto columns = [&](const char* role, const char* before) {
    io::Names names = files.column_names(role);
    std::ranges::transform(names, names.begin(), io::printable);
    return names.empty() ? "" : before + joined(names);
  };
  report.say("points", strips.points(), columns("points", " at "), columns("values", ", with "));
  if (job.grid) {
    report.fields.emplace_back("bounds", std::vector{b.xmin, b.ymin, b.xmax, b.ymax});
    report.say("grid", job.grid->width, " x ", job.grid->height, ", bounds ", std::setprecision(12), b.xmin, ",",
               b.ymin, ",", b.xmax, ",", b.ymax);
  } else {
    report.say("queries", queries);
  }
  if (job.votes()) report.fields.emplace_back("no_class", strips.strip.no_class);
  if (!job.texts.empty()) {
    io::Names listed;
    for (const std::string& name : job.texts) {
      report.list("classes").push_back({{"code", std::ssize(listed)}, {"text", name}});
      listed.push_back(text(listed.size(), "=", io::printable(name)));
    }
    report.say("classes", io::short_list(listed));
  }
  if (std::isfinite(job.options.radius)) report.say("no data", strips.without_data, " of ", queries);
  report.say_time();
}

void check_usage(const Request& request, ResultFormat format) {
  const bool on_grid = request.grid.width > 0;
  if (on_grid != request.queries.empty()) throw UsageError("give either --size for a grid, or --at for a list");
  if (!on_grid && request.grid.bounds) throw UsageError("--bounds go with --size, not with --at");
  if (!on_grid && format >= ResultFormat::asc) {
    throw UsageError(request.output + ": this format holds a grid; with --at, write .npy or .csv");
  }
  const Grid& grid = request.grid;
  if (grid.bounds && grid.bounds->xmin > grid.bounds->xmax && !request.on_sphere()) {
    throw UsageError("--bounds: XMIN must be below XMAX, unless they cross the date line under --lonlat");
  }
  if (format == ResultFormat::png &&
      (std::max(grid.width, grid.height) > kMostPictureSide || grid.width * grid.height > kMostPictureCells)) {
    throw UsageError(text("--size: the limit for a .png is ", kMostPictureSide, " cells along a side and ",
                          kMostPictureCells, " in all"));
  }
  const std::optional<io::Crs>& crs = request.settings.crs;
  if (crs && format != ResultFormat::tif) throw UsageError("--crs goes with a .tif, the only format that holds it");
  if (crs && !crs->geographic && request.options.lonlat) {
    throw UsageError(text("--crs: EPSG:", crs->epsg, " is projected, but --lonlat takes degrees"));
  }
  if (format == ResultFormat::tif && io::is_stream(request.output)) {
    throw UsageError(request.output + ": a TIFF can go only to a file");
  }
  require_extension(request.saved_case, ".npz");
}

void run(const Request& request, const CommonOptions& common) {
  using enum ResultFormat;
  const auto format = format_of<ResultFormat>(
      request.output, {{".csv", csv}, {".npy", npy}, {".asc", asc}, {".tif", tif}, {".tiff", tif}, {".png", png}});
  check_usage(request, format);
  InterpolationJob job{.options = request.options};
  job.options.lonlat = request.on_sphere();
  if (request.grid.width > 0) job.grid = request.grid;

  Report report;
  std::optional<ProgressBar> bar;
  std::optional<Strips> strips;
  Files files({{"points", request.points}, {"queries", request.queries}}, common, request.table);
  files.add_writer(request.output, [&](io::Sink& sink) {
    OutputSettings settings = request.settings;
    settings.title = joined(files.column_names("values"));
    write_results(sink, format, job, *strips, settings, report.warnings);
  });
  files.add_writer(request.saved_case, [&](io::Sink& sink) { write_case(sink, job); });

  const io::InputPath queries = io::split_input_path(request.queries);
  const bool queries_have_columns = !queries.part.empty() && !io::has_extension(queries.file, ".npz");
  files.naming_inputs([&] { read_inputs(files, queries_have_columns, job); });
  if ((format == asc || format == png) && job.values.cols() > 1) {
    throw InvalidInput(detail::text(request.output, ": this format holds one value in a cell, but there are ",
                                    job.values.cols(), " columns of values; pick one with --columns X,Y,VALUE"));
  }
  Execution execution = files.execution();
  bar.emplace(execution, common.quiet || request.output == "-");
  files.naming_inputs([&] { strips.emplace(job, execution, format == ResultFormat::png); });
  report.target = strips->strip.target;
  report.warnings = job.warnings;
  report.warnings.insert(report.warnings.end(), strips->strip.warnings.begin(), strips->strip.warnings.end());
  files.commit(report, [&] {
    bar.reset();
    describe(job, *strips, files, report);
  });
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
      {"-o", "OUT", "Write the results, as .npy or .csv, or a grid as GeoTIFF .tif, ESRI .asc or a .png map",
       name(request->output), true},
      {"-k", "K", "The neighbours of each query (default: 11)", integer(options.k, 1)},
      {"--power", "P", "A neighbour weighs 1 / distance^P (default: 1)", non_negative(options.power)},
      {"--mode", "NAME", "mean (default) for numbers, or majority for classes",
       choice(options.mode, {{"mean", InterpolateMode::mean}, {"majority", InterpolateMode::majority}})},
      {"--radius", "R", "Use only points within this distance; without any, the result is no-data",
       non_negative(options.radius)},
      {"--lonlat", "", "Coordinates are longitude and latitude in degrees, and R is in kilometers",
       flag(options.lonlat)},
      {"--crs", "EPSG:N",
       "The coordinates' system, for a .tif; one in degrees implies --lonlat (default: EPSG:4326 under that)",
       epsg_code(request->settings.crs)},
      verbatim_argument(request->settings.verbatim),
      {"--save-case", "OUT.npz", "Save the inputs and options, for 'nearkit check'", name(request->saved_case)},
  };
  add_table_arguments(
      arguments, request->table,
      "The coordinates and then the values, by name or by number from 0, such as x,y,zinc (default: all)");
  return {"interpolate", "Estimate values between scattered points, by inverse distance", std::move(arguments),
          [request](const CommonOptions& common) { run(*request, common); }};
}

}  // namespace nearkit::cli
