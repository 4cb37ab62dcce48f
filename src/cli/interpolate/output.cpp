#include "cli/interpolate/output.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "cli/interpolate/map_picture.h"
#include "runtime/with_type.h"

namespace nearkit::cli {
namespace {

/// A picture is held four times over while it is compressed.
constexpr int64_t kPixelBytes = 14, kMostPixels = int64_t{1} << 26;

/// Every mean lies within it.
io::Interval range_of(const MatrixView& values) {
  io::Interval range = io::Interval::empty();
  for_each_value(values, [&](int64_t /*row*/, int64_t /*col*/, double value) { range.include(value); });
  return range;
}

std::vector<int64_t> distinct_classes(const MatrixView& view) {
  std::set<int64_t> classes;
  detail::with_type(view.type(), [&]<class T>(T) {
    for (int64_t row = 0; row < view.rows(); ++row) {
      if (const T value = detail::element_at<T>(view, row, 0); !std::isnan(value)) classes.insert(value);
    }
  });
  return {classes.begin(), classes.end()};
}

bool fits_int32(const std::vector<int64_t>& classes) {
  return classes.front() >= INT32_MIN && classes.back() <= INT32_MAX;
}

/// Each format takes all the strips once.
struct ResultWriter {
  io::Sink& sink;
  const InterpolationJob& job;
  Strips& strips;
  const OutputSettings& settings;
  std::vector<std::string>& warnings;
  int64_t width = job.grid ? job.grid->width : 1;  ///< The queries in a row.
  Bounds bounds = strips.strip.bounds;
  int64_t no_class = strips.strip.no_class;

  void write_npy() {
    std::vector<int64_t> shape = job.grid ? std::vector{job.grid->height, width} : std::vector{job.queries.rows()};
    if (job.values.cols() > 1) shape.push_back(job.values.cols());
    sink.write(io::format_npy_header(job.votes() ? ElementType::int64 : ElementType::float64, shape));
    strips.for_each([&](const InterpolateResult& strip) {
      sink.write(job.votes() ? io::bytes_of(strip.classes) : io::bytes_of(strip.values.values));
    });
  }

  void write_csv() {
    io::CsvWriter cells(sink, ',', width * job.values.cols());
    strips.for_each([&](const InterpolateResult& strip) {
      for (const double value : strip.values.values) cells.number(value);
      for (const int64_t value : strip.classes) {
        if (value == no_class) {
          cells.gap();
        } else {
          job.texts.empty() ? cells.number(value) : cells.text(job.texts[value], settings.verbatim);
        }
      }
    });
  }

  void write_asc() {
    const auto field = [&](std::string_view name, auto value) {
      sink.write(name);
      io::CsvWriter(sink, ' ', 1).number(value);
    };
    const auto rows = static_cast<double>(job.grid->height);
    const double across = (bounds.xmax - bounds.xmin) / static_cast<double>(width);
    const double down = (bounds.ymax - bounds.ymin) / rows;
    field("ncols ", width);
    field("nrows ", job.grid->height);
    field("xllcorner ", bounds.xmin);
    field("yllcorner ", bounds.ymin);
    // Square enough if the top row is then within a millionth of a cell of its place.
    if (std::abs(across - down) * rows <= 1e-6 * across) {
      field("cellsize ", across);
    } else {
      field("dx ", across);
      field("dy ", down);
      warnings.push_back(text("the cells are ", across, " by ", down,
                              ", so the .asc has dx and dy, which GDAL reads and some other programs do not"));
    }
    double no_value = -9999;
    if (job.votes()) {
      field("NODATA_value ", no_class);
      if (!fits_int32(distinct_classes(job.values))) {
        warnings.emplace_back("some classes need more than the 32 bits that most readers of .asc give them");
      }
    } else {
      const io::Interval range = range_of(job.values);
      while (no_value > range.low * 1.001 && no_value < range.high / 1.001) no_value = no_value * 10 - 9;
      // GDAL takes a file without a decimal point for int32.
      const bool needs_point = no_value == -9999 && std::max(range.high, -range.low) > INT32_MAX;
      needs_point ? sink.write("NODATA_value -9999.0\n") : field("NODATA_value ", no_value);
    }
    io::CsvWriter cells(sink, ' ', width);
    strips.for_each([&](const InterpolateResult& strip) {
      for (const double value : strip.values.values) cells.number(std::isnan(value) ? no_value : value);
      for (const int64_t value : strip.classes) cells.number(value);
    });
  }

  void write_tif() {
    io::GeoTiffLayout layout{width, job.grid->height, job.values.cols(), ElementType::float64, bounds, settings.crs,
                             "nan"};
    if (!layout.crs && job.options.lonlat) layout.crs.emplace();
    if (!layout.crs)
      warnings.emplace_back("the .tif names no coordinate system; to place it on the Earth, give --crs EPSG:N");
    if (job.votes()) {
      layout.type = fits_int32(distinct_classes(job.values)) ? ElementType::int32 : ElementType::int64;
      layout.no_data = text(no_class);
    }
    io::GeoTiffWriter tiff(sink, layout);
    strips.for_each([&](const InterpolateResult& strip) {
      for (int64_t first = 0; first < strip.values.rows; first += width) tiff.add_row(&strip.values(first, 0));
      for (auto first = strip.classes.begin(); first != strip.classes.end(); first += width) {
        const bool narrow = layout.type == ElementType::int32;
        narrow ? tiff.add_row(std::vector<int32_t>(first, first + width).data()) : tiff.add_row(&*first);
      }
    });
    tiff.finish();
  }

  void write_png() {
    const int64_t most_cells = std::min(io::limit_of(strips.picture_memory) / kPixelBytes, kMostPixels);
    const int64_t step = MapPicture::step_for(width, job.grid->height, most_cells);
    if (step > 1) {
      warnings.push_back(
          text("the grid is too large for a picture, which shows one cell in ", step, " along each side"));
    }
    io::write_png(sink, (job.votes() ? draw_classes(step) : draw_means(step)).image());
  }

  /// Calls visit(column, row, the cell's place in the present strip) for each cell that a picture shows.
  void for_each_shown(int64_t step, const auto& visit) {
    int64_t row = 0;
    strips.for_each([&](const InterpolateResult& strip) {
      for (int64_t first = 0; first < strip.values.rows + std::ssize(strip.classes); first += width, ++row) {
        for (int64_t col = 0; col < width && row % step == 0; col += step) visit(col, row, first + col);
      }
    });
  }

  MapPicture draw_means(int64_t step) {
    const io::Interval range = range_of(job.values);
    MapPicture picture(width, job.grid->height, bounds, {settings.title, range}, step);
    for_each_shown(step, [&](int64_t col, int64_t row, int64_t cell) {
      const double value = strips.strip.values(cell, 0);
      if (!std::isnan(value)) picture.paint(col, row, io::sequential_color(range.share(value)));
    });
    return picture;
  }

  MapPicture draw_classes(int64_t step) {
    const std::vector<int64_t> classes = distinct_classes(job.values);
    // Each cell's position in `classes`, or -1. The legend can be made only once all are known.
    std::vector<int32_t> shown;
    std::vector<bool> is_shown(classes.size());
    for_each_shown(step, [&](int64_t /*col*/, int64_t /*row*/, int64_t cell) {
      const int64_t value = strips.strip.classes[cell];
      const auto position = std::ranges::lower_bound(classes, value) - classes.begin();
      shown.push_back(value == no_class ? -1 : static_cast<int32_t>(position));
      if (value != no_class) is_shown[position] = true;
    });
    Legend legend{settings.title};
    std::vector<io::Color> colors(classes.size());
    for (size_t at = 0; at < classes.size(); ++at) {
      if (!is_shown[at]) continue;
      colors[at] = io::categorical_color(std::ssize(legend.entries));
      legend.entries.emplace_back(colors[at], job.texts.empty() ? text(classes[at]) : job.texts[classes[at]]);
    }
    if (legend.entries.empty()) legend.entries.emplace_back(io::paper, "no data");
    MapPicture picture(width, job.grid->height, bounds, legend, step);
    auto position = shown.begin();
    for (int64_t row = 0; row < job.grid->height; row += step) {
      for (int64_t col = 0; col < width; col += step, ++position) {
        if (*position >= 0) picture.paint(col, row, colors[*position]);
      }
    }
    return picture;
  }
};

}  // namespace

void write_results(io::Sink& sink, ResultFormat format, const InterpolationJob& job, Strips& strips,
                   const OutputSettings& settings, std::vector<std::string>& warnings) {
  ResultWriter writer{sink, job, strips, settings, warnings};
  if (format == ResultFormat::npy) writer.write_npy();
  if (format == ResultFormat::csv) writer.write_csv();
  if (format == ResultFormat::asc) writer.write_asc();
  if (format == ResultFormat::tif) writer.write_tif();
  if (format == ResultFormat::png) writer.write_png();
}

}  // namespace nearkit::cli
