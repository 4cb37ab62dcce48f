#include "jobs/interpolate/known_points.h"

#include <unordered_map>

#include "data/checks.h"
#include "data/convert.h"
#include "runtime/fault.h"

namespace nearkit::detail {
namespace {

/// Leaves room for the sum of any number of differences.
constexpr double kLargestValue = 1e290;

void check_options(const InterpolateOptions& options) {
  if (options.k < 1) refuse_value("k", options.k, "and must be at least 1");
  if (!(options.power >= 0) || std::isinf(options.power)) {
    refuse_value("power", options.power, "and must be finite and at least 0");
  }
  if (!(options.radius >= 0)) refuse_value("radius", options.radius, "and must be at least 0");
  if (options.mode != InterpolateMode::mean && options.mode != InterpolateMode::majority) {
    refuse_value("mode", static_cast<int>(options.mode), "which is neither mean nor majority");
  }
}

/// Points that leave a gap of over 180 degrees lie together when counted from -180 or else from 0.
void take_short_way(std::span<const LonLat> points, Bounds& extent) {
  for (const double start : {-180.0, 0.0}) {
    if (extent.xmax - extent.xmin <= 180) return;
    double west = HUGE_VAL, east = -HUGE_VAL;
    for (const LonLat& point : points) {
      const double lon = point.reduced_lon() + (point.reduced_lon() < start ? 360 : 0);
      west = std::min(west, lon);
      east = std::max(east, lon);
    }
    if (east - west < 180) extent = {west, extent.ymin, east, extent.ymax};
  }
}

}  // namespace

double squared_limit(double distance) {
  double limit = distance * distance;
  if (limit >= Neighborhood().limit) return Neighborhood().limit;
  while (std::sqrt(limit) > distance) limit = std::nextafter(limit, 0);
  while (std::sqrt(std::nextafter(limit, HUGE_VAL)) <= distance) limit = std::nextafter(limit, HUGE_VAL);
  return limit;
}

Dataset check_coordinates(Context& context, std::string_view name, const MatrixView& view, bool lonlat) {
  check_shape(name, view);
  check_host_memory(context, name, view.data());
  if (lonlat && view.cols() != 2) {
    refuse(name, "there are ", view.cols(), " columns, but longitude and latitude are 2");
  }
  const Dataset checked = named_dataset(context, name, view, Metric::l2);
  if (!lonlat) return checked;
  const Rows rows(view, ElementType::float64);
  PerWorker<RowScratch> scratch(context);
  context.for_blocks(view.rows(), rows.tile_rows(), [&](const Block& block, int worker) {
    const auto* pairs = static_cast<const double*>(rows.copy(block.begin, block.size, scratch[worker]).data);
    for (int i = 0; i < block.size; ++i) {
      if (std::abs(pairs[2 * i + 1]) <= 90) continue;
      refuse({name, block.begin + i, 1}, "is ", pairs[2 * i + 1], ", but a latitude is from -90 to 90");
    }
  });
  return checked;
}

std::string skipped_warning(int64_t count) { return text("skipped ", counted(count, "point"), " with an empty value"); }

KnownPoints::KnownPoints(Context& context, const MatrixView& points, const MatrixView& caller_values,
                         const InterpolateOptions& options)
    : cols(points.cols()),
      value_cols(caller_values.cols()),
      power(options.power),
      radius(std::max(options.radius, kCoincident)),
      majority(options.mode == InterpolateMode::majority),
      lonlat(options.lonlat) {
  check_options(options);
  check_shape("points", points);
  check_host_memory(context, "points", points.data());
  check_host_memory(context, "values", caller_values.data());
  const int64_t rows = points.rows();
  if (rows > PointTree::kMostRows) refuse("points", rows, " rows are more than 2^31 - 1");
  if (caller_values.rows() != rows) refuse("values", "there are ", caller_values.rows(), " rows for ", rows, " points");
  check_shape("values", caller_values);
  check_result_size("values", rows, value_cols);
  if (majority && value_cols != 1) {
    refuse("values", "there are ", value_cols, " columns, but a majority takes one of classes");
  }
  const Dataset checked = check_coordinates(context, "points", points, lonlat);

  context.require_memory(rows * ((value_cols + (lonlat ? 2 : 0)) * kBytes<double> + kBytes<int32_t>));
  const std::vector<int32_t> kept = read_values(caller_values);
  count = std::ssize(kept);
  skipped = rows - count;
  if (count == 0) refuse("values", "all ", rows, " are empty, which leaves no points");
  k = static_cast<int>(std::min(options.k, count));
  if (majority) number_classes(context, caller_values, kept);
  build_index(context, checked, kept);
}

/// Returns the rows that have all their values.
std::vector<int32_t> KnownPoints::read_values(const MatrixView& view) {
  std::vector<int32_t> kept;
  kept.reserve(view.rows());
  if (!majority) check_integers("values", view, 0, view.rows());
  convert_rows(view, 0, view.rows(), ElementType::float64, values.reserve(view.rows() * value_cols));
  for (int32_t row = 0; row < view.rows(); ++row) {
    bool empty = false;
    for (int64_t col = 0; col < value_cols; ++col) {
      const double value = values[std::ssize(kept) * value_cols + col] = values[row * value_cols + col];
      empty = empty || std::isnan(value);
      if (std::isinf(value)) refuse(cell_of("values", view, row, col), "is infinite");
      if (std::abs(value) > kLargestValue) {
        refuse(cell_of("values", view, row, col), "is ", value, ", so large that sums would overflow float64");
      }
    }
    if (!empty) kept.push_back(row);
  }
  return kept;
}

void KnownPoints::number_classes(Context& context, const MatrixView& view, const std::vector<int32_t>& kept) {
  const auto class_at = [&](int64_t i) {
    const double value = values[i];
    if (view.type() == ElementType::int64 || view.type() == ElementType::uint64) {
      const auto whole = element_at<int64_t>(view, kept[i], 0);
      if (whole >= 0 || view.type() == ElementType::int64) return whole;
    } else if (value == std::trunc(value) && value >= -0x1p63 && value < 0x1p63) {
      return static_cast<int64_t>(value);
    }
    refuse(cell_of("values", view, kept[i], 0), "is ", value, ", but a class is an integer that int64 holds");
  };
  // Numbered as they come, and then again in order.
  constexpr int64_t kEntryBytes = 56;
  std::unordered_map<int64_t, int32_t> numbers;
  for (int64_t i = 0; i < count; ++i) {
    const auto [entry, added] = numbers.try_emplace(class_at(i), static_cast<int32_t>(numbers.size()));
    if (added) context.require_memory(kEntryBytes + kBytes<int64_t>);
    values[i] = entry->second;
  }
  classes.reserve(numbers.size());
  for (const auto& entry : numbers) classes.push_back(entry.first);
  std::ranges::sort(classes);
  std::vector<int32_t> ranks(classes.size());
  for (int32_t rank = 0; rank < std::ssize(classes); ++rank) ranks[numbers[classes[rank]]] = rank;
  for (int64_t i = 0; i < count; ++i) values[i] = ranks[static_cast<size_t>(values[i])];
  while (numbers.contains(no_class)) --no_class;
  context.release_memory(std::ssize(classes) * kEntryBytes);
}

void KnownPoints::build_index(Context& context, const Dataset& checked, const std::vector<int32_t>& kept) {
  const MatrixView& points = checked.raw.view();
  const auto read = [&](int64_t begin, int64_t size, double* out) {
    skipped == 0 ? convert_rows(points, begin, size, ElementType::float64, out)
                 : convert_rows(points, 0, Indices(kept).subspan(begin, size), ElementType::float64, out);
  };
  if (cols > PointTree::kMostCols) {
    const ElementType type = compute_type(points.type());
    const int64_t copied = skipped > 0 ? count * cols * element_size(type) : 0;
    context.require_memory(copied);
    const Storage<std::byte> copy(copied);
    if (skipped > 0) convert_rows(points, 0, kept, type, copy.data());
    Context inner(context, {.threads = context.workers(), .memory = context.memory_left()});
    wide.emplace(inner, skipped > 0 ? valid_dataset(inner, dense_view(copy.data(), type, count, cols)) : checked);
    context.release_memory(copied);
    context.require_memory(index_bytes());
    return;
  }

  if (cols == 2) {
    extent = {HUGE_VAL, HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
    std::vector<double> pairs(2 * std::min<int64_t>(count, kMaxBlockRows));
    degrees.reserve(lonlat ? count : 0);
    for (int64_t begin = 0; begin < count; begin += kMaxBlockRows) {
      const int64_t size = std::min<int64_t>(kMaxBlockRows, count - begin);
      read(begin, size, pairs.data());
      Bounds seen = extent;
      for (int64_t i = 0; i < size; ++i) {
        const double x = pairs[2 * i], y = pairs[2 * i + 1];
        seen = {std::min(seen.xmin, x), std::min(seen.ymin, y), std::max(seen.xmax, x), std::max(seen.ymax, y)};
        if (lonlat) degrees.push_back({x, y});
      }
      extent = seen;
    }
    if (lonlat) take_short_way(degrees, extent);
  }
  const auto read_units = [&](int64_t begin, int size, double* out) {
    for (int64_t i = 0; i < size; ++i) std::ranges::copy(degrees[begin + i].unit_vector(), out + 3 * i);
  };
  tree.emplace(context, count, lonlat ? 3 : static_cast<int>(cols), lonlat ? ReadRows(read_units) : ReadRows(read));
}

/// A PreparedBase holds the rows and a packed copy.
int64_t KnownPoints::index_bytes() const {
  return tree ? tree->bytes() : wide ? count * cols * (element_size(wide->base.dataset.raw.type()) + kBytes<float>) : 0;
}

int64_t KnownPoints::bytes() const {
  return index_bytes() + kBytes<double> * (values.capacity() + std::ssize(classes) + 2 * std::ssize(degrees));
}

}  // namespace nearkit::detail
