#include "nearkit/quantize.h"

#include <cmath>
#include <numeric>

#include "nearkit/error.h"
#include "quantize/dither.h"
#include "quantize/usage.h"
#include "runtime/large_vector.h"
#include "runtime/text.h"

namespace nearkit {
namespace detail {
namespace {

/// Positions and weights have 32 bits.
constexpr int64_t kMostPixels = INT32_MAX;

void check_call(const ImageView& image, int64_t k, const QuantizeOptions& options) {
  const std::string size = text("image: the size is ", image.width, " x ", image.height);
  if (image.width < 1 || image.height < 1) throw InvalidInput(size + ", which holds no pixels");
  if (image.width > kMostPixels / image.height) throw InvalidInput(text(size, ", above ", kMostPixels, " pixels"));
  if (image.channels < 1 || image.channels > 4) {
    throw InvalidInput(text("image: there are ", image.channels, " channels, but must be from 1 to 4"));
  }
  if (image.pixels == nullptr) throw InvalidInput("image: the pointer is null");
  if (const int64_t line = image.width * image.channels;
      image.line_stride_bytes != 0 && image.line_stride_bytes > -line && image.line_stride_bytes < line) {
    throw InvalidInput(
        text("image: line_stride_bytes is ", image.line_stride_bytes, ", but a line takes ", line, " bytes"));
  }
  if (k < 1) throw InvalidInput(text("k is ", k, ", but must be at least 1"));
  if (options.max_iter < 0) throw InvalidInput(text("max_iter is ", options.max_iter, ", but must be at least 0"));
  if (options.space != ColorSpace::rgb && options.space != ColorSpace::lab) {
    throw InvalidInput(text("space is ", static_cast<int>(options.space), ", but must be rgb or lab"));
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

/// Fills in the palette and the counts, without the entries that no pixel took.
void keep_used(QuantizeJob& job, const std::vector<Color>& entries, const Usage& usage, int64_t channels,
               QuantizeResult& result) {
  result.palette.cols = channels;
  std::vector<int32_t> renumbered;
  for (size_t i = 0; i < entries.size(); ++i) {
    renumbered.push_back(static_cast<int32_t>(result.palette.rows));
    if (usage.counts[i] == 0) continue;
    ++result.palette.rows;
    result.counts.push_back(usage.counts[i]);
    for (int c = 0; c < channels; ++c) {
      result.palette.values.push_back(static_cast<uint8_t>(channel_of(entries[i], channels == 2 ? 3 * c : c)));
    }
  }
  if (result.palette.rows < std::ssize(entries)) look_up(job, renumbered, result.indices.values);
}

}  // namespace
}  // namespace detail

QuantizeResult quantize(const ImageView& image, int64_t k, const QuantizeOptions& options) {
  using namespace detail;
  QuantizeJob job(options);
  check_call(image, k, options);
  const int64_t pixels = image.width * image.height;
  k = std::min(k, pixels + 1);
  job.require_memory(pixels * int64_t{sizeof(int32_t)});
  job.report({"quantize", 0, 1});
  QuantizeResult result;
  result.indices = {image.height, image.width};
  resize_large(job, result.indices.values, image.height * image.width);
  const DistinctColors distinct = find_distinct_colors(job, image, result.indices.values);
  if (k == 1 && distinct.has_clear() && distinct.has_opaque()) {
    throw InvalidInput("image: it has both clear and opaque pixels, which need a colour each, but k is 1");
  }

  // A point and a label for each colour, and for each entry its groups and their sums.
  job.require_memory(distinct.size() * 21 + std::min(k * kGroupsPerEntry, distinct.size()) * 256);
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
  if (!dithered) look_up(job, palette.labels, result.indices.values);
  const Usage usage = dithered
                          ? usage_by_pixel(job, image, distinct.all_opaque(), palette.entries, result.indices.values)
                          : usage_by_color(job, distinct, palette);
  keep_used(job, palette.entries, usage, image.channels, result);

  for (const double error : palette.errors) result.scores.push_back(error / static_cast<double>(pixels));
  result.iterations = static_cast<int>(result.scores.size()) - 1;
  const double peak = 3.0 * 255 * 255 * static_cast<double>(pixels);
  result.psnr = usage.squared_error > 0 ? 10 * std::log10(peak / usage.squared_error) : HUGE_VAL;
  return job.finish(std::move(result));
}

}  // namespace nearkit
