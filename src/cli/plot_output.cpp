#include "cli/plot_output.h"

#include <cmath>
#include <numeric>

#include "data/convert.h"
#include "io/destination.h"
#include "io/image/png_writer.h"
#include "io/naming.h"
#include "io/plot/kmeans_plot.h"
#include "io/table/text.h"

namespace nearkit::cli {

void add_kmeans_plot(Files& files, const std::string& path, const std::function<MatrixView(int64_t)>& row_of,
                     const KMeansResult& fit, Metric metric) {
  if (path.empty()) return;
  const bool is_png = path.size() >= 4 && io::same_word(path.substr(path.size() - 4), ".png");
  if (!is_png && !io::naming_errors(path, [&] { return io::find_destination(path).is_stream(); })) {
    throw UsageError(path + ": the extension picks the format: use .png");
  }
  const auto read_row = [row_of, metric](int64_t row, std::span<double> values) {
    detail::convert_rows(row_of(row), 0, 1, ElementType::float64, values.data());
    if (metric != Metric::cosine) return;
    const double length = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
    for (double& value : values) value /= length;
  };
  files.add_writer(path, [&files, &fit, read_row](io::Sink& sink) {
    io::write_png(sink, io::plot_kmeans(read_row, fit, files.column_names("data")));
  });
}

}  // namespace nearkit::cli
