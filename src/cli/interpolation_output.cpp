#include "cli/interpolation_output.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "data/rows.h"
#include "io/image/png_writer.h"
#include "io/table/csv_writer.h"
#include "runtime/text.h"

namespace nearkit::cli {
namespace {

/// A picture is held three times over while it is compressed.
constexpr int64_t kPixelBytes = 10, kMostPixels = int64_t{1} << 26;

/// The shortest text that reads back as the same number.
template <class T>
void write_number(io::Sink& sink, T value, char after) {
  std::array<char, 32> text{};
  char* end = std::to_chars(text.data(), text.data() + text.size() - 1, value).ptr;
  *end++ = after;
  sink.write({text.data(), end});
}

template <class T>
std::string_view bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <class Visit>
void for_each_value(const MatrixView& view, const Visit& visit) {
  const int64_t step = std::max<int64_t>(4096 / view.cols(), 1);
  for (int64_t first = 0; first < view.rows(); first += step) {
    const Matrix<double> part = in_float64(detail::row_range(view, first, std::min(step, view.rows() - first)));
    std::ranges::for_each(part.values, visit);
  }
}

/// Every mean lies within it.
io::Interval range_of(const MatrixView& values) {
  io::Interval range{HUGE_VAL, -HUGE_VAL};
  for_each_value(values, [&](double value) { range = {std::fmin(range.low, value), std::fmax(range.high, value)}; });
  return range;
}

std::vector<int64_t> distinct_classes(const MatrixView& view) {
  std::set<int64_t> classes;
  if (view.type() == ElementType::int64) {
    classes.insert(static_cast<const int64_t*>(view.data()), static_cast<const int64_t*>(view.data()) + view.rows());
  } else {
    for_each_value(view, [&](double value) {
      if (!std::isnan(value)) classes.insert(static_cast<int64_t>(value));
    });
  }
  return {classes.begin(), classes.end()};
}

}  // namespace

ResultFormat result_format(const std::string& path) {
  std::string extension = path.substr(path.size() - std::min<size_t>(path.size(), 4));
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (extension == ".asc") return ResultFormat::asc;
  if (extension == ".png") return ResultFormat::png;
  try {
    return io::array_format(path) == io::ArrayFormat::npy ? ResultFormat::npy : ResultFormat::csv;
  } catch (const InvalidInput&) {
    throw UsageError(path + ": the name must end in .npy, .csv, .asc or .png");
  }
}

ResultWriter::ResultWriter(io::Sink& sink, ResultFormat format, const InterpolationJob& job,
                           const InterpolateResult& first, const std::string& title, int64_t memory)
    : sink_(sink), format_(format), job_(job), width_(job.grid ? job.grid->width : 1) {
  if (format == ResultFormat::npy) start_npy();
  if (format == ResultFormat::asc) start_asc(first);
  if (format == ResultFormat::png) start_png(first.bounds, title, memory);
}

void ResultWriter::start_npy() {
  std::vector<int64_t> shape = job_.grid ? std::vector{job_.grid->height, width_} : std::vector{job_.queries.rows()};
  if (job_.values.cols() > 1) shape.push_back(job_.values.cols());
  sink_.write(io::format_npy_header(job_.votes() ? ElementType::int64 : ElementType::float64, shape));
}

void ResultWriter::start_asc(const InterpolateResult& first) {
  const auto field = [&](std::string_view name, auto value) {
    sink_.write(name);
    write_number(sink_, value, '\n');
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
    warnings.push_back(detail::text("the cells are ", across, " by ", down,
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

void ResultWriter::start_png(const Bounds& bounds, const std::string& title, int64_t memory) {
  Legend legend{title};
  if (job_.votes()) {
    classes_ = distinct_classes(job_.values);
    for (const int64_t value : classes_) {
      legend.entries.emplace_back(io::categorical_color(std::ssize(legend.entries)),
                                  job_.texts.empty() ? std::to_string(value) : job_.texts[value]);
    }
  } else {
    legend.range = range_ = range_of(job_.values);
  }
  picture_.emplace(width_, job_.grid->height, bounds, legend,
                   memory > 0 ? std::min(memory / kPixelBytes, kMostPixels) : kMostPixels);
  if (picture_->step() > 1) {
    warnings.push_back(detail::text("the grid is too large for a picture, which shows one cell in ", picture_->step(),
                                    " along each side"));
  }
}

void ResultWriter::add(const InterpolateResult& strip) {
  if (format_ == ResultFormat::npy) sink_.write(job_.votes() ? bytes_of(strip.classes) : bytes_of(strip.values.values));
  if (format_ == ResultFormat::csv) add_csv(strip);
  if (format_ == ResultFormat::asc) add_asc(strip);
  if (format_ == ResultFormat::png) add_png(strip);
}

void ResultWriter::add_csv(const InterpolateResult& strip) {
  io::CsvWriter csv(sink_);
  const int64_t cells = width_ * job_.values.cols();
  int64_t done = 0;
  for (const double value : strip.values.values) {
    csv.number(value);
    if (++done % cells == 0) csv.end_row();
  }
  for (const int64_t value : strip.classes) {
    value == strip.no_class ? csv.gap() : job_.texts.empty() ? csv.number(value) : csv.text(job_.texts[value]);
    if (++done % cells == 0) csv.end_row();
  }
}

void ResultWriter::add_asc(const InterpolateResult& strip) {
  int64_t done = 0;
  const auto after = [&] { return ++done % width_ == 0 ? '\n' : ' '; };
  for (const double value : strip.values.values) write_number(sink_, std::isnan(value) ? no_value_ : value, after());
  for (const int64_t value : strip.classes) write_number(sink_, value, after());
}

void ResultWriter::add_png(const InterpolateResult& strip) {
  const int64_t rows = (strip.values.rows + std::ssize(strip.classes)) / width_, step = picture_->step();
  for (int64_t row = 0; row < rows; ++row, ++rows_done_) {
    for (int64_t col = 0; col < width_ && rows_done_ % step == 0; col += step) {
      const int64_t cell = row * width_ + col;
      if (job_.votes() ? strip.classes[cell] == strip.no_class : std::isnan(strip.values(cell, 0))) continue;
      picture_->paint(col, rows_done_,
                      job_.votes() ? io::categorical_color(std::ranges::lower_bound(classes_, strip.classes[cell]) -
                                                           classes_.begin())
                                   : io::sequential_color(range_.share(strip.values(cell, 0))));
    }
  }
}

void ResultWriter::finish() {
  if (picture_) io::write_png(sink_, picture_->image());
}

}  // namespace nearkit::cli
