// Which columns of the user's files are coordinates, and which are values.
#include <algorithm>
#include <cmath>

#include "cli/interpolate/job.h"
#include "data/convert.h"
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

/// `names` are those of the points' columns, coordinates first, if the queries' are to be found by them.
void read_queries(Files& files, const io::Names& names, bool left_text, InterpolationJob& job) {
  const int64_t count = std::ssize(names);
  int64_t shared = names.empty() ? 0 : shared_names(names, files.source("queries"));
  for (int64_t i = 1; shared == 0 && i < count; ++i) {
    if (!io::find_column(files.source("queries"), names[i])) continue;
    refuse("queries", "has the column ", io::quote(names[i]), " but not ", io::quote(names[0]),
           ", the points' first coordinate; pick the points' columns with --columns, or these as FILE:X,Y");
  }
  if (shared > 0 && shared == count && !job.votes() && !job.options.lonlat &&
      (count > 3 || (count == 2 && left_text))) {
    refuse("queries",
           "has every column of the points, so it does not tell which are the coordinates; pick them as FILE:X,Y",
           left_text ? kForClasses : "");
  }
  // One name in common is more likely a slip in the second than a job in one dimension.
  if (shared > 0) shared = job.options.lonlat ? 2 : job.votes() ? count - 1 : std::max<int64_t>(shared, 2);
  const auto first_names = [&](int64_t most) {
    return io::Names(names.begin(), names.begin() + std::max<int64_t>(std::min(most, count - 1), 0));
  };
  job.queries = files.read_matrix("queries", first_names(shared));
  if (const io::Names own = files.column_names("queries"); shared == 0 && count > 0 && !own.empty()) {
    const std::string cause = "has none of the columns " + io::quote_list(first_names(std::ssize(own))) + ", so " +
                              io::quote_list(own) + " stand for them";
    job.warnings.push_back(detail::worded({"queries", cause}));
  }
}

/// In lower case: "centroid_lat", "decimalLatitude" and "Lat (N)" each have two.
io::Names words_in(const std::string& name) {
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  io::Names words(1);
  char previous = ' ';
  for (const char letter : name) {
    const bool is_upper = letter >= 'A' && letter <= 'Z';
    if (is_upper ? is_lower(previous) : !is_lower(letter)) words.emplace_back();
    if (is_upper || is_lower(letter)) words.back() += static_cast<char>(letter | 0x20);
    previous = letter;
  }
  return words;
}

bool has_word(const std::string& name, std::initializer_list<std::string_view> wanted) {
  const io::Names words = words_in(name);
  return std::ranges::find_first_of(words, wanted) != words.end();
}

bool says_longitude(const std::string& name) { return has_word(name, {"lon", "lng", "long", "longitude"}); }
bool says_latitude(const std::string& name) { return has_word(name, {"lat", "latitude"}); }

/// Whether the names say that the latitude comes first, which the values cannot where all longitudes are small.
bool starts_with_latitude(const io::Names& names) {
  if (names.size() != 2 || (says_longitude(names[0]) && says_latitude(names[1]))) return false;
  // Within a word, as in INTPTLAT, the letters count only if both names have theirs.
  const auto contains = [&](size_t at, const char* part) {
    return joined(words_in(names[at])).find(part) != std::string::npos;
  };
  return says_latitude(names[0]) || says_longitude(names[1]) ||
         (contains(0, "lat") && (contains(1, "lon") || contains(1, "lng")));
}

/// For a table whose first two columns were taken for the coordinates.
void warn_of_likelier_coordinates(Files& files, const io::Names& all) {
  const auto is_x = [](const std::string& name) { return says_longitude(name) || has_word(name, {"x", "easting"}); };
  const auto is_y = [](const std::string& name) { return says_latitude(name) || has_word(name, {"y", "northing"}); };
  const io::Names taken = files.column_names("points");
  const auto x = std::ranges::find_if(all, is_x), y = std::ranges::find_if(all, is_y);
  if (x == all.end() || y == all.end() || x == y || (is_x(taken[0]) && is_y(taken[1]))) return;
  files.warn("points", text("the coordinates are ", io::quote_list(taken), "; if ", io::quote(*x), " and ",
                            io::quote(*y), " are meant, pick them and the values with --columns"));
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

Matrix<double> in_float64(const MatrixView& view) {
  Matrix<double> copy{view.rows(), view.cols(), std::vector<double>(view.rows() * view.cols())};
  detail::convert_rows(view, 0, view.rows(), ElementType::float64, copy.values.data());
  return copy;
}

void read_inputs(Files& files, bool queries_have_columns, InterpolationJob& job) {
  const io::Source& source = files.source("points");
  io::Columns columns = files.chosen_columns("points");
  const bool chosen = !columns.empty();
  if (!chosen) columns = job.votes() ? io::all_columns(source.width()) : files.default_columns("points");
  const auto count = std::ssize(columns);
  const bool left_text = !chosen && count < source.width();

  int64_t coordinates = 2;
  if (!job.grid) {
    read_queries(files, queries_have_columns ? io::Names{} : io::names_of(source, columns), left_text, job);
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
  if (job.votes() && count > coordinates + 1) {
    refuse("points", "a majority takes ", coordinates, " coordinates and one class, but there are ", count,
           " columns; pick them with --columns");
  }

  files.add_role("values", "points");
  job.points = files.read_columns("points", {columns.begin(), columns.begin() + coordinates});
  for (const char* role : {"points", job.grid ? "points" : "queries"}) {
    const io::Names names = files.column_names(role);
    if (!job.options.lonlat || !starts_with_latitude(names)) continue;
    refuse(role, "--lonlat takes the longitude first, but the columns are ", io::quote_list(names),
           "; pick them in the other order");
  }
  if (!chosen && coordinates == 2) warn_of_likelier_coordinates(files, source.names());
  if (job.votes()) return hold_classes(files.read_label_column("values", columns.back(), io::Gaps::allow), job);
  job.values = files.read_columns("values", {columns.begin() + coordinates, columns.end()}, io::Gaps::allow);
}

}  // namespace nearkit::cli
