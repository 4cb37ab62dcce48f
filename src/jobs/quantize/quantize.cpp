// k-means on an image's distinct colours, each weighted by its pixels.
//
// 1. Count the distinct colours, and sort them along a Z-order curve (distinct_colors.cpp).
// 2. Cut them into boxes of like colours, and cluster the boxes' means from k-means++ seeds (start.cpp).
// 3. Go on with all the distinct colours (palette.cpp, lloyd_step.cpp). The entries are rounded to 8 bits after each
//    update, so the last assignment gives each colour its exactly nearest entry of the final palette.
// 4. If asked to, diffuse the error in integers (dither.cpp), least of all where texture hides bands anyway.
#include "nearkit/quantize.h"

#include <cmath>
#include <map>

#include "data/checks.h"
#include "data/convert.h"
#include "jobs/quantize/palette.h"
#include "runtime/fault.h"
#include "runtime/large_vector.h"

namespace nearkit {
namespace detail {
namespace {

/// Positions and weights have 32 bits.
constexpr int64_t kMostPixels = INT32_MAX;
constexpr int64_t kMostGivenEntries = 1 << 16;
constexpr int64_t kPointAndLabel = 4 * kBytes<float> + kBytes<int32_t, uint8_t>;

void check_call(const ImageView& image, int64_t k, const QuantizeOptions& options) {
  const std::string size = text("the size is ", image.width, " x ", image.height);
  if (image.width < 1 || image.height < 1) refuse("image", size, ", which holds no pixels");
  if (image.width > kMostPixels / image.height) refuse("image", size, ", above ", kMostPixels, " pixels");
  if (image.channels < 1 || image.channels > 4) {
    refuse("image", "there are ", image.channels, " channels, but must be from 1 to 4");
  }
  if (image.pixels == nullptr) refuse("image", "the pointer is null");
  if (const int64_t line = image.width * image.channels;
      image.line_stride_bytes != 0 && image.line_stride_bytes > -line && image.line_stride_bytes < line) {
    refuse("image", "line_stride_bytes is ", image.line_stride_bytes, ", but a line takes ", line, " bytes");
  }
  if (k < 1) refuse_value("k", k, "but must be at least 1");
  if (options.max_iter < 0) refuse_value("max_iter", options.max_iter, "but must be at least 0");
  if (options.space != ColorSpace::rgb && options.space != ColorSpace::lab) {
    refuse_value("space", static_cast<int>(options.space), "but must be rgb or lab");
  }
}

void look_up(QuantizeJob& job, const std::vector<int32_t>& table, std::span<int32_t> values) {
  job.for_blocks(std::ssize(values), 1 << 15, [&](const Block& block, int) {
    const int32_t* const entries = table.data();
    for (int32_t& value : values.subspan(block.begin, block.size)) value = entries[value];
  });
}

Palette every_color(const DistinctColors& distinct) {
  Palette palette{.entries = distinct.colors, .labels = {}, .errors = {0}};
  sort_entries(palette.entries);
  for (const Color color : distinct.colors) {
    const auto entry = std::lower_bound(palette.entries.begin(), palette.entries.end(), color, entry_precedes);
    palette.labels.push_back(static_cast<int32_t>(entry - palette.entries.begin()));
  }
  return palette;
}

void append_entry(Matrix<uint8_t>& palette, Color entry) {
  ++palette.rows;
  for (int c = 0; c < palette.cols; ++c) {
    palette.values.push_back(static_cast<uint8_t>(channel_of(entry, palette.cols == 2 ? 3 * c : c)));
  }
}

/// Fills in the palette and the counts, without the entries that no pixel took.
void keep_used(QuantizeJob& job, const std::vector<Color>& entries, const std::vector<int64_t>& counts,
               int64_t channels, QuantizeResult& result) {
  result.palette.cols = channels;
  std::vector<int32_t> renumbered;
  for (size_t i = 0; i < entries.size(); ++i) {
    renumbered.push_back(static_cast<int32_t>(result.palette.rows));
    if (counts[i] == 0) continue;
    result.counts.push_back(counts[i]);
    append_entry(result.palette, entries[i]);
  }
  if (result.palette.rows < std::ssize(entries)) look_up(job, renumbered, result.indices.values);
}

/// Leaves each pixel's position among the distinct colours in the result's indices.
DistinctColors read_image(QuantizeJob& job, const ImageView& image, QuantizeResult& result) {
  check_host_memory(job, "image", image.pixels);
  job.require_memory(image.width * image.height * int64_t{sizeof(int32_t)});
  job.report({"quantize", 0, 1});
  result.indices = {image.height, image.width};
  resize_large(job, result.indices.values, image.height * image.width);
  return find_distinct_colors(job, image, result.indices.values);
}

/// Turns those positions into entries unless dithering has, and fills in the scores. Returns each entry's pixels.
std::vector<int64_t> index_pixels(QuantizeJob& job, const ImageView& image, const DistinctColors& distinct,
                                  const Palette& palette, bool dithered, QuantizeResult& result) {
  if (!dithered) look_up(job, palette.labels, result.indices.values);
  const Usage usage = measure_usage(job, image, distinct, palette, dithered ? result.indices.values : Indices());
  const auto pixels = static_cast<double>(image.width * image.height);
  for (const double error : palette.errors) result.scores.push_back(error / pixels);
  result.iterations = static_cast<int>(result.scores.size()) - 1;
  result.psnr = usage.squared_error > 0 ? 10 * std::log10(3.0 * 255 * 255 * pixels / usage.squared_error) : HUGE_VAL;
  return usage.counts;
}

std::vector<Color> given_colors(const MatrixView& palette) {
  check_shape("palette", palette);
  if (palette.type() != ElementType::uint8) refuse("palette", "the elements must be uint8");
  if (palette.cols() > 4) refuse("palette", "there are ", palette.cols(), " channels, but must be from 1 to 4");
  if (palette.rows() > kMostGivenEntries) {
    refuse("palette", "there are ", palette.rows(), " colours, and the limit is ", kMostGivenEntries);
  }
  std::vector<uint8_t> pixels(palette.rows() * palette.cols());
  convert_rows(palette, 0, palette.rows(), ElementType::uint8, pixels.data());
  std::vector<Color> colors(palette.rows());
  read_colors({pixels.data(), palette.rows(), 1, palette.cols()}, 0, colors);
  return colors;
}

bool is_gray(Color color) {
  return channel_of(color, 0) == channel_of(color, 1) && channel_of(color, 1) == channel_of(color, 2);
}

}  // namespace
}  // namespace detail

QuantizeResult quantize(const ImageView& image, int64_t k, const QuantizeOptions& options) {
  using namespace detail;
  QuantizeJob job(options);
  check_call(image, k, options);
  k = std::min(k, image.width * image.height + 1);
  QuantizeResult result;
  const DistinctColors distinct = read_image(job, image, result);
  if (k == 1 && distinct.has_clear() && distinct.has_opaque()) {
    refuse("image", "it has both clear and opaque pixels, which need a colour each, but k is 1");
  }

  constexpr int64_t kGroupAndSums = 256;
  job.require_memory(distinct.size() * kPointAndLabel + std::min(k * kGroupsPerEntry, distinct.size()) * kGroupAndSums);
  Palette palette;
  bool dithered = false;
  if (distinct.size() <= k) {
    palette = every_color(distinct);
  } else {
    const Space space(job, options.space, !distinct.all_opaque(), image.channels <= 2);
    const ColorData data{distinct, space, space.points(distinct.colors)};
    palette = refine_palette(job, data, starting_entries(job, data, k), k);
    dithered = options.dither;
    if (dithered) dither(job, data, palette, result.indices);
  }
  keep_used(job, palette.entries, index_pixels(job, image, distinct, palette, dithered, result), image.channels,
            result);
  return job.finish(std::move(result));
}

QuantizeResult apply_palette(const ImageView& image, const MatrixView& palette, const QuantizeOptions& options) {
  using namespace detail;
  QuantizeJob job(options);
  check_call(image, 1, options);
  std::vector<Color> given = given_colors(palette);
  QuantizeResult result;
  const DistinctColors distinct = read_image(job, image, result);
  if (distinct.has_opaque() && std::ranges::none_of(given, is_opaque)) {
    refuse("palette", "it has no opaque colour, which the image's opaque pixels need");
  }
  if (distinct.has_clear() && std::ranges::count(given, kClear) == 0) given.push_back(kClear);

  job.require_memory(distinct.size() * kPointAndLabel);
  Palette sorted{given, std::vector<int32_t>(distinct.size()), {}};
  if (distinct.all_opaque()) std::erase_if(sorted.entries, std::not_fn(is_opaque));
  sort_entries(sorted.entries);
  const Space space(job, options.space, !distinct.all_opaque(), false);
  const ColorData data{distinct, space, space.points(distinct.colors)};
  sorted.errors = {
      ColorLabeler(job, data).label(space.centers(sorted.entries), first_opaque(sorted.entries), sorted.labels)};
  const bool dithered = options.dither && sorted.errors[0] > 0;
  if (dithered) dither(job, data, sorted, result.indices);
  const std::vector<int64_t> counts = index_pixels(job, image, distinct, sorted, dithered, result);

  result.palette.cols = image.channels + (image.channels <= 2 && !std::ranges::all_of(given, is_gray) ? 2 : 0);
  std::map<Color, int32_t> rows;
  for (const Color color : given) {
    rows.emplace(color, result.palette.rows);
    append_entry(result.palette, color);
  }
  result.counts.resize(given.size());
  std::vector<int32_t> renumbered;
  for (size_t i = 0; i < counts.size(); ++i)
    result.counts[renumbered.emplace_back(rows[sorted.entries[i]])] = counts[i];
  look_up(job, renumbered, result.indices.values);
  return job.finish(std::move(result));
}

}  // namespace nearkit
