// Nearby queries have nearly the same neighbours, so they share the search.
//
// 1. A grid is cut into rectangles, and a list of queries is sorted into boxes (tree/point_tree.h).
// 2. A box gets one list of the points that may be its neighbours (tree/kd_tree.h). It is halved, and its list
//    narrowed, for as long as that saves more than it costs. A query with no others nearby searches the tree alone.
// 3. The kernel shortest_distances picks each query's nearest from the list, 12 in a pass.
// 4. Kernels weigh them, and the host settles in float64 what they leave open (weigher.h).
//
// On the sphere the tree holds unit vectors (sphere.h). Above three dimensions, nearest() searches instead (wide.cpp).
// The tree is our own because nanoflann's is slow on repeated points, as bench/trees.cpp shows.
#include "nearkit/interpolate.h"

#include "data/checks.h"
#include "data/convert.h"
#include "jobs/interpolate/weigher.h"
#include "runtime/fault.h"
#include "runtime/preparation.h"

namespace nearkit {
namespace detail {
namespace {

constexpr std::string_view kStage = "interpolate";
/// On the sphere a grid's cells are sorted by place like any queries, this many at a time.
constexpr int64_t kSphereCells = 1 << 18;

InterpolateResult finish(Context& context, const KnownPoints& known, InterpolateResult result) {
  if (known.skipped > 0) context.warn(skipped_warning(known.skipped));
  return context.finish(std::move(result));
}

InterpolateResult at_queries(Context& context, const KnownPoints& known, const MatrixView& queries) {
  if (queries.cols() != known.cols) {
    refuse("queries", "there are ", queries.cols(), " columns, but the points have ", known.cols);
  }
  InterpolateResult result;
  const int64_t count = queries.rows();
  check_result_size("values", count, known.value_cols);
  if (known.wide && count != 0) {
    interpolate_wide(context, known, check_coordinates(context, "queries", queries, false), result);
    return finish(context, known, std::move(result));
  }
  if (count != 0) check_coordinates(context, "queries", queries, known.lonlat);

  const auto degrees = [&](int64_t query) {
    std::array<double, 2> pair{};
    convert_rows(queries, query, 1, ElementType::float64, pair.data());
    return LonLat{pair[0], pair[1]};
  };
  const auto read = [&](int64_t begin, int size, double* out) {
    if (!known.lonlat) return convert_rows(queries, begin, size, ElementType::float64, out);
    for (int64_t i = 0; i < size; ++i) std::ranges::copy(degrees(begin + i).unit_vector(), out + 3 * i);
  };
  Weigher weigher(context, known, count, {.degrees = degrees}, result);
  if (count != 0) known.tree->search(context, count, read, weigher.neighborhood(), std::ref(weigher));
  return finish(context, known, std::move(result));
}

Bounds bounds_of(const KnownPoints& known, const Grid& grid) {
  const double limit = square_limit(2);
  Bounds b = grid.bounds.value_or(known.extent);
  if (!grid.bounds) {
    const double across = static_cast<double>(grid.width), down = static_cast<double>(grid.height);
    const double side = std::max((b.xmax - b.xmin) / across, (b.ymax - b.ymin) / down),
                 half = side > 0 ? side / 2 : 0.5;
    const auto widen = [](double& low, double& high, double by) {
      if (low != high) return;
      // Far from 0, a small margin would round away.
      low = std::min(low - by, std::nextafter(low, -HUGE_VAL));
      high = std::max(high + by, std::nextafter(high, HUGE_VAL));
    };
    widen(b.xmin, b.xmax, half * across);
    widen(b.ymin, b.ymax, half * down);
    if (known.lonlat) b = {b.xmin, std::max(b.ymin, -90.0), b.xmax, std::min(b.ymax, 90.0)};
  }
  if (known.lonlat && b.xmin > b.xmax && b.xmin < b.xmax + 360) b.xmax += 360;
  const auto edges = [&] { return text(b.xmin, ", ", b.ymin, ", ", b.xmax, ", ", b.ymax); };
  for (const double edge : {b.xmin, b.ymin, b.xmax, b.ymax}) {
    if (!(std::abs(edge) <= limit)) refuse("bounds", edges(), " are not all finite and small enough to square");
  }
  if (grid.bounds && (b.xmin >= b.xmax || b.ymin >= b.ymax)) {
    refuse("bounds", edges(), " enclose nothing; xmin must be below xmax, and ymin below ymax");
  }
  const double half_cell = (b.ymax - b.ymin) / static_cast<double>(grid.height) / 2;
  if (known.lonlat && std::max(b.ymax - half_cell, -b.ymin - half_cell) > 90 + 1e-9) {
    refuse("bounds", edges(), " put cells beyond a pole");
  }
  return b;
}

void check_grid(const KnownPoints& known, const Grid& grid) {
  if (known.cols != 2) refuse("points", "there are ", known.cols, " columns, but a grid takes 2");
  if (std::min(grid.width, grid.height) < 1 || std::max(grid.width, grid.height) > INT32_MAX) {
    refuse("grid", "the size is ", grid.width, "x", grid.height, ", but a side is from 1 to 2^31 - 1");
  }
  if (grid.first_row < 0 || grid.first_row >= grid.height || grid.rows < 0 ||
      grid.rows > grid.height - grid.first_row) {
    refuse("grid", grid.rows, " rows from row ", grid.first_row, " are not within its ", grid.height);
  }
}

InterpolateResult on_grid(Context& context, const KnownPoints& known, const Grid& grid) {
  check_grid(known, grid);
  InterpolateResult result;
  const Bounds b = result.bounds = bounds_of(known, grid);
  const Cells cells{.left = b.xmin,
                    .top = b.ymax,
                    .cell_width = (b.xmax - b.xmin) / static_cast<double>(grid.width),
                    .cell_height = (b.ymax - b.ymin) / static_cast<double>(grid.height),
                    .width = grid.width,
                    .first_row = grid.first_row,
                    .rows = grid.rows > 0 ? grid.rows : grid.height - grid.first_row};
  const int64_t count = cells.width * cells.rows;
  if (count > (int64_t{1} << 44) / known.value_cols) {
    refuse("grid", count, " cells are too many for one call; take them in strips");
  }
  const auto degrees = [&](int64_t query) {
    return LonLat{cells.x(query % cells.width), std::clamp(cells.y(query / cells.width), -90.0, 90.0)};
  };
  Weigher weigher(context, known, count, {.degrees = degrees}, result);
  if (!known.lonlat) {
    known.tree->search(context, cells, weigher.neighborhood(), std::ref(weigher));
    return finish(context, known, std::move(result));
  }

  // A unit vector is its column's on the equator, scaled by its row's.
  context.require_memory(cells.width * int64_t{sizeof(std::array<double, 3>)});
  std::vector<std::array<double, 3>> equator(cells.width);
  for (int64_t col = 0; col < cells.width; ++col) equator[col] = LonLat{cells.x(col), 0}.unit_vector();
  const auto read = [&](int64_t begin, int size, double* out) {
    std::array<double, 3> meridian{};
    for (int64_t i = 0, col = begin % cells.width; i < size; ++i, col = col + 1 < cells.width ? col + 1 : 0) {
      if (i == 0 || col == 0) meridian = LonLat{0, degrees(begin + i).lat}.unit_vector();
      std::ranges::copy(std::array{meridian[0] * equator[col][0], meridian[0] * equator[col][1], meridian[2]},
                        out + 3 * i);
    }
  };
  known.tree->search(context, count, read, weigher.neighborhood(), std::ref(weigher), kSphereCells);
  return finish(context, known, std::move(result));
}

}  // namespace
}  // namespace detail

struct Interpolator::State : detail::KnownPoints {
  State(detail::Context& context, const MatrixView& points, const MatrixView& known, const InterpolateOptions& options)
      : KnownPoints(context, points, known, options), preparation(context) {}

  detail::Preparation preparation;
};

Interpolator::Interpolator(const MatrixView& points, const MatrixView& values, const InterpolateOptions& options) {
  detail::Context context(options.execution, detail::kStage);
  state_ = std::make_shared<const State>(context, points, values, options);
}

InterpolateResult Interpolator::interpolate(const MatrixView& queries, const QueryOptions& options) const {
  return state_->preparation.run(options.execution, detail::kStage, [&](detail::Context& context) {
    return detail::at_queries(context, *state_, queries);
  });
}

InterpolateResult Interpolator::interpolate(const Grid& grid, const QueryOptions& options) const {
  return state_->preparation.run(options.execution, detail::kStage,
                                 [&](detail::Context& context) { return detail::on_grid(context, *state_, grid); });
}

int64_t Interpolator::size() const { return state_->count; }
int64_t Interpolator::bytes() const { return state_->bytes(); }

InterpolateResult interpolate(const MatrixView& points, const MatrixView& values, const MatrixView& queries,
                              const InterpolateOptions& options) {
  detail::Context context(options.execution, detail::kStage);
  return detail::at_queries(context, {context, points, values, options}, queries);
}

InterpolateResult interpolate(const MatrixView& points, const MatrixView& values, const Grid& grid,
                              const InterpolateOptions& options) {
  detail::Context context(options.execution, detail::kStage);
  return detail::on_grid(context, {context, points, values, options}, grid);
}

}  // namespace nearkit
