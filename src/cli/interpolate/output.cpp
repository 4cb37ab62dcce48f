#include "cli/interpolate/output.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "data/convert.h"
#include "io/image/image.h"
#include "io/table/csv_writer.h"
#include "runtime/with_type.h"

namespace nearkit::cli {
namespace {

/// A picture is held four times over while it is compressed.
constexpr int64_t kPixelBytes = 14, kMostPixels = int64_t{1} << 26;

/// Every mean lies within it.
io::Interval range_of(const MatrixView& values) {
  io::Interval range = io::Interval::empty();
  std::vector<double> one(values.cols());
  for (int64_t row = 0; row < values.rows(); ++row) {
    detail::convert_rows(values, row, 1, ElementType::float64, one.data());
    for (const double value : one) range.include(value);
  }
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

}  // namespace

ResultWriter::ResultWriter(io::Sink& sink, ResultFormat format, const InterpolationJob& job,
                           const InterpolateResult& first, OutputSettings settings)
    : sink_(sink),
      format_(format),
      job_(job),
      settings_(std::move(settings)),
      bounds_(first.bounds),
      width_(job.grid ? job.grid->width : 1) {
  if (format == ResultFormat::npy) start_npy();
  if (format == ResultFormat::asc) start_asc(first);
  if (format == ResultFormat::tif) start_tif(first);
  if (format == ResultFormat::png) start_png();
}

void ResultWriter::start_npy() {
  std::vector<int64_t> shape = job_.grid ? std::vector{job_.grid->height, width_} : std::vector{job_.queries.rows()};
  if (job_.values.cols() > 1) shape.push_back(job_.values.cols());
  sink_.write(io::format_npy_header(job_.votes() ? ElementType::int64 : ElementType::float64, shape));
}

void ResultWriter::start_asc(const InterpolateResult& first) {
  const auto field = [&](std::string_view name, auto value) {
    sink_.write(name);
    io::CsvWriter(sink_, ' ', 1).number(value);
  };
  const Bounds& bounds = first.bounds;
  const auto rows = static_cast<double>(job_.grid->height);
  const double across = (bounds.xmax - bounds.xmin) / static_cast<double>(width_);
  const double down = (bounds.ymax - bounds.ymin) / rows;
  field("ncols ", width_);
  field("nrows ", job_.grid->height);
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
  if (job_.votes()) {
    field("NODATA_value ", first.no_class);
    const std::vector<int64_t> classes = distinct_classes(job_.values);
    if (classes.front() < INT32_MIN || classes.back() > INT32_MAX) {
      warnings.emplace_back("some classes need more than the 32 bits that most readers of .asc give them");
    }
    return;
  }
  const io::Interval range = range_of(job_.values);
  while (no_value_ > range.low * 1.001 && no_value_ < range.high / 1.001) no_value_ = no_value_ * 10 - 9;
  // GDAL takes a file without a decimal point for int32.
  const bool needs_point = no_value_ == -9999 && std::max(range.high, -range.low) > INT32_MAX;
  needs_point ? sink_.write("NODATA_value -9999.0\n") : field("NODATA_value ", no_value_);
}

void ResultWriter::start_tif(const InterpolateResult& first) {
  io::GeoTiffLayout layout{width_, job_.grid->height, job_.values.cols(), ElementType::float64, bounds_, settings_.crs,
                           "nan"};
  if (!layout.crs && job_.options.lonlat) layout.crs.emplace();
  if (!layout.crs)
    warnings.emplace_back("the .tif names no coordinate system; to place it on the Earth, give --crs EPSG:N");
  if (job_.votes()) {
    const std::vector<int64_t> classes = distinct_classes(job_.values);
    narrow_classes_ = classes.front() >= INT32_MIN && classes.back() <= INT32_MAX;
    layout.type = narrow_classes_ ? ElementType::int32 : ElementType::int64;
    layout.no_data = text(first.no_class);
  }
  tiff_.emplace(sink_, layout);
}

void ResultWriter::start_png() {
  const int64_t memory = settings_.picture_memory;
  step_ = MapPicture::step_for(width_, job_.grid->height,
                               memory > 0 ? std::min(memory / kPixelBytes, kMostPixels) : kMostPixels);
  if (step_ > 1) {
    warnings.push_back(
        text("the grid is too large for a picture, which shows one cell in ", step_, " along each side"));
  }
  if (job_.votes()) {
    classes_ = distinct_classes(job_.values);
  } else {
    range_ = range_of(job_.values);
    picture_.emplace(width_, job_.grid->height, bounds_, Legend{settings_.title, range_}, step_);
  }
}

void ResultWriter::add(const InterpolateResult& strip) {
  if (format_ == ResultFormat::npy)
    sink_.write(job_.votes() ? io::bytes_of(strip.classes) : io::bytes_of(strip.values.values));
  if (format_ == ResultFormat::csv || format_ == ResultFormat::asc) add_text(strip);
  if (format_ == ResultFormat::tif) add_tif(strip);
  if (format_ == ResultFormat::png) add_png(strip);
}

void ResultWriter::add_text(const InterpolateResult& strip) {
  const bool asc = format_ == ResultFormat::asc;
  io::CsvWriter cells(sink_, asc ? ' ' : ',', width_ * job_.values.cols());
  for (const double value : strip.values.values) cells.number(asc && std::isnan(value) ? no_value_ : value);
  for (const int64_t value : strip.classes) {
    if (!asc && value == strip.no_class) {
      cells.gap();
    } else {
      asc || job_.texts.empty() ? cells.number(value) : cells.text(job_.texts[value], settings_.verbatim);
    }
  }
}

void ResultWriter::add_tif(const InterpolateResult& strip) {
  for (int64_t first = 0; first < strip.values.rows; first += width_) tiff_->add_row(&strip.values(first, 0));
  for (auto first = strip.classes.begin(); first != strip.classes.end(); first += width_) {
    narrow_classes_ ? tiff_->add_row(std::vector<int32_t>(first, first + width_).data()) : tiff_->add_row(&*first);
  }
}

void ResultWriter::add_png(const InterpolateResult& strip) {
  const int64_t rows = (strip.values.rows + std::ssize(strip.classes)) / width_;
  for (int64_t row = 0; row < rows; ++row, ++rows_done_) {
    for (int64_t col = 0; col < width_ && rows_done_ % step_ == 0; col += step_) {
      const int64_t cell = row * width_ + col;
      if (job_.votes()) {
        const auto position = std::ranges::lower_bound(classes_, strip.classes[cell]) - classes_.begin();
        shown_classes_.push_back(strip.classes[cell] == strip.no_class ? -1 : static_cast<int32_t>(position));
      } else if (!std::isnan(strip.values(cell, 0))) {
        picture_->paint(col, rows_done_, io::sequential_color(range_.share(strip.values(cell, 0))));
      }
    }
  }
}

void ResultWriter::paint_classes() {
  std::vector<bool> is_shown(classes_.size());
  for (const int32_t position : shown_classes_) {
    if (position >= 0) is_shown[position] = true;
  }
  Legend legend{settings_.title};
  std::vector<io::Color> colors(classes_.size());
  for (size_t at = 0; at < classes_.size(); ++at) {
    if (!is_shown[at]) continue;
    colors[at] = io::categorical_color(std::ssize(legend.entries));
    legend.entries.emplace_back(colors[at], job_.texts.empty() ? text(classes_[at]) : job_.texts[classes_[at]]);
  }
  if (legend.entries.empty()) legend.entries.emplace_back(io::paper, "no data");
  picture_.emplace(width_, job_.grid->height, bounds_, legend, step_);
  auto position = shown_classes_.begin();
  for (int64_t row = 0; row < job_.grid->height; row += step_) {
    for (int64_t col = 0; col < width_; col += step_, ++position) {
      if (*position >= 0) picture_->paint(col, row, colors[*position]);
    }
  }
  shown_classes_ = std::vector<int32_t>();
}

void ResultWriter::finish() {
  if (tiff_) tiff_->finish();
  if (format_ == ResultFormat::png && job_.votes()) paint_classes();
  if (picture_) io::write_png(sink_, picture_->image());
}

}  // namespace nearkit::cli
