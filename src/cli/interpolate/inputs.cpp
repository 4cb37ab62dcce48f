// Which columns of the user's files are coordinates, and which are values.
#include <algorithm>
#include <cmath>

#include "cli/interpolate/axis_names.h"
#include "cli/interpolate/job.h"
#include "io/columns.h"
#include "jobs/interpolate/known_points.h"

namespace nearkit::cli {
namespace {

using detail::refuse;

constexpr const char* kForClasses = "; for classes in text, give --mode majority";

/// How many of the points' first columns the queries have by name.
int64_t shared_names(const io::Names& names, const io::Source& queries) {
  const auto is_missing = [&](const std::string& name) { return !io::find_column(queries, name); };
  return queries.names().empty() ? 0 : std::find_if(names.begin(), names.end(), is_missing) - names.begin();
}

/// Moves the two columns whose names make them the coordinates to the front, in their order.
void find_coordinates(const io::Source& source, bool lonlat, io::Columns& columns) {
  const io::Names names = io::names_of(source, columns);
  const auto has_both = [&](bool on_globe) {
    return std::ranges::any_of(names, [&](const std::string& name) { return names_x(name, on_globe); }) &&
           std::ranges::any_of(names, [&](const std::string& name) { return names_y(name, on_globe); });
  };
  if (!has_both(false)) return;
  const bool on_globe = lonlat && has_both(true);
  const auto is_pair = [&](size_t at) {
    return (names_x(names[at], on_globe) && names_y(names[at + 1], on_globe)) ||
           (names_y(names[at], on_globe) && names_x(names[at + 1], on_globe));
  };
  const auto is_axis = [](const std::string& name) { return names_x(name) || names_y(name); };
  const auto count = std::ranges::count_if(names, is_axis),
             first = std::ranges::find_if(names, is_axis) - names.begin();
  if (count < 2 || is_pair(0)) return;
  // Columns such as wind_x and wind_y may as well be values, and so may a last one that is called y.
  const bool is_plain = has_both(true) || io::is_one_of(names[first], {"x", "y", "easting", "northing"});
  if (count > 2 || !is_pair(first) || !is_plain || io::same_word(names.back(), "y")) {
    refuse("points", "the names ", io::quote_list(names),
           " leave in doubt which are the coordinates; pick them and the values with --columns X,Y,VALUE");
  }
  std::rotate(columns.begin(), columns.begin() + first, columns.begin() + first + 2);
}

/// The coordinates and then the values, where the user chose none. Returns whether x and y changed places, as they must
/// on a map and on the sphere.
bool arrange_columns(Files& files, bool queries_have_columns, const InterpolationJob& job, io::Columns& columns) {
  const io::Source& source = files.source("points");
  if (source.names().empty() || columns.size() < 3) return false;
  const bool needs_order = job.grid || job.options.lonlat;
  bool in_plane = true;
  if (!needs_order && queries_have_columns) {
    in_plane = job.queries.cols() == 2;
  } else if (!needs_order) {
    const io::Source& queries = files.source("queries");
    in_plane =
        queries.names().empty() ? queries.width() == 2 : shared_names(io::names_of(source, columns), queries) < 2;
  }
  if (in_plane) find_coordinates(source, job.options.lonlat, columns);
  const io::Names pair = io::names_of(source, {columns[0], columns[1]});
  if (!needs_order || order_of(pair) != AxisOrder::y_first) return false;
  std::swap(columns[0], columns[1]);
  return true;
}

[[noreturn]] void refuse_further_columns(int64_t coordinates, int64_t count) {
  refuse("points", "a majority takes ", coordinates, " coordinates and one class, but there are ", count,
         " columns; pick them with --columns");
}

/// `names` are those of the points' columns, coordinates first, if the queries' are to be found by them.
/// Returns those of the coordinates, or none if the queries have none of them.
io::Names match_queries(Files& files, const io::Names& names, bool left_text, const InterpolationJob& job) {
  const int64_t count = std::ssize(names);
  const int64_t shared = names.empty() ? 0 : shared_names(names, files.source("queries"));
  for (int64_t i = 1; shared == 0 && i < count; ++i) {
    if (!io::find_column(files.source("queries"), names[i])) continue;
    refuse("queries", "has the column ", io::quote(names[i]), " but not ", io::quote(names[0]),
           ", the points' first coordinate; pick the points' columns with --columns, or these as FILE:X,Y");
  }
  if (shared == 0) return {};
  if (shared == count && !job.votes() && !job.options.lonlat && (count > 3 || (count == 2 && left_text))) {
    refuse("queries",
           "has every column of the points, so it does not tell which are the coordinates; pick them as FILE:X,Y",
           left_text ? kForClasses : "");
  }
  if (shared == 2 && count == 2 && (!job.votes() || order_of(names) != AxisOrder::unknown)) {
    refuse("points", "has only ", io::quote_list(names),
           ", which the queries have too, so no column is left for a value; for one coordinate, give --at FILE:X");
  }
  // One name in common is more likely a slip in the second than a job in one dimension.
  const int64_t most = job.options.lonlat ? 2 : std::max<int64_t>(shared, 2);
  return {names.begin(), names.begin() + std::min(most, count - 1)};
}

/// Puts the queries' coordinates in the order of the points', where their names differ. With `picked`, the user chose
/// those of the queries.
void align_queries(Files& files, bool picked, InterpolationJob& job) {
  const io::Names theirs = files.column_names("points"), own = files.column_names("queries");
  const AxisOrder wanted = job.options.lonlat ? AxisOrder::x_first : order_of(theirs), order = order_of(own);
  if (wanted != AxisOrder::unknown && order != AxisOrder::unknown) {
    const io::Columns columns = files.columns_read("queries");
    if (order != wanted) job.queries = files.read_columns("queries", {columns[1], columns[0]});
  } else if (!picked && !only_numbers_columns(own) && !only_numbers_columns(theirs)) {
    refuse("queries", "its columns ", io::quote_list(own), " cannot be matched by name to ", io::quote_list(theirs),
           "; pick them in that order as FILE:X,Y");
  }
}

/// The library takes an empty class as NaN, and so the others as float64. Where that cannot hold them, the points
/// without a class are dropped here.
void hold_classes(io::Labels labels, InterpolationJob& job) {
  job.texts = std::move(labels.texts);
  const auto is_exact = [](int64_t value) { return value > -(int64_t{1} << 53) && value < int64_t{1} << 53; };
  if (!labels.gaps.empty() && std::ranges::all_of(labels.values, is_exact)) {
    std::vector<double> classes(labels.values.begin(), labels.values.end());
    for (const int64_t row : labels.gaps) classes[row] = std::nan("");
    job.values = job.hold(std::move(classes), 1);
    return;
  }
  if (!labels.gaps.empty()) {
    const Matrix<double> all = in_float64(job.points);
    std::vector<double> points;
    std::vector<int64_t> classes;
    for (int64_t row = 0; row < all.rows; ++row) {
      if (std::ranges::binary_search(labels.gaps, row)) continue;
      points.insert(points.end(), &all(row, 0), &all(row, 0) + all.cols);
      classes.push_back(labels.values[row]);
    }
    job.points = job.hold(std::move(points), all.cols);
    labels.values = std::move(classes);
    job.warnings.push_back(detail::skipped_warning(std::ssize(labels.gaps)));
  }
  job.values = job.hold(std::move(labels.values), 1);
}

}  // namespace

void read_inputs(Files& files, bool queries_have_columns, InterpolationJob& job) {
  const io::Source& source = files.source("points");
  io::Columns columns = files.chosen_columns("points");
  const bool chosen = !columns.empty();
  if (!chosen) columns = job.votes() ? io::all_columns(source.width()) : files.default_columns("points");
  if (!chosen && job.votes()) columns.erase(columns.begin(), columns.begin() + source.counters());
  const auto count = std::ssize(columns);
  const bool left_text = !chosen && count + source.counters() < source.width();
  if (queries_have_columns) job.queries = files.read_matrix("queries");
  const bool swapped = !chosen && arrange_columns(files, queries_have_columns, job, columns);

  int64_t coordinates = 2;
  io::Names matched;
  if (!job.grid) {
    if (!queries_have_columns) matched = match_queries(files, io::names_of(source, columns), left_text, job);
    // The queries may have the column of classes too, which is no third coordinate.
    if (job.votes() && matched.size() > 2) {
      try {
        files.read_columns("points", {columns[matched.size() - 1]}, io::Gaps::allow);
      } catch (const InvalidInput& error) {
        if (error.kind() != ErrorKind::memory_limit) refuse_further_columns(std::ssize(matched) - 1, count);
        throw;
      }
    }
    if (!queries_have_columns) job.queries = files.read_matrix("queries", matched);
    coordinates = job.queries.cols();
    if (coordinates >= count && count > 2) {
      refuse("queries", "has ", coordinates, " columns, which leaves none of the points' ", count,
             " for a value; pick the coordinates as FILE:X,Y");
    }
  }
  if (count <= coordinates) {
    refuse("points", count, " columns are too few for ", coordinates, " coordinates and a value",
           left_text ? kForClasses : "");
  }
  if (job.votes() && count > coordinates + 1) refuse_further_columns(coordinates, count);

  files.add_role("values", "points");
  job.points = files.read_columns("points", {columns.begin(), columns.begin() + coordinates});
  if (!job.grid && matched.empty() && !(chosen && queries_have_columns)) {
    align_queries(files, queries_have_columns, job);
    if (swapped && !queries_have_columns && order_of(files.column_names("queries")) == AxisOrder::unknown) {
      refuse("queries", "may have its latitudes first, as the points have; pick its columns as FILE:LON,LAT");
    }
  }
  for (const char* role : {"points", job.grid ? "points" : "queries"}) {
    const io::Names names = files.column_names(role);
    if (!job.options.lonlat || order_of(names, true) != AxisOrder::y_first) continue;
    refuse(role, "--lonlat takes the longitude first, but the columns are ", io::quote_list(names),
           "; pick them in the other order");
  }
  if (job.votes()) return hold_classes(files.read_label_column("values", columns.back(), io::Gaps::allow), job);
  job.values = files.read_columns("values", {columns.begin() + coordinates, columns.end()}, io::Gaps::allow);
}

}  // namespace nearkit::cli
