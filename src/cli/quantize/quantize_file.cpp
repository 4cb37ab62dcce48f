#include "cli/quantize/quantize_file.h"

#include <algorithm>
#include <cmath>

#include "cli/files/watched_file.h"
#include "cli/report/report.h"
#include "files/naming.h"
#include "io/array_reader.h"

namespace nearkit::cli {
namespace {

/// `after` may lack the alpha of `before`, which is then opaque, and may have colour where that is grey.
double psnr_between(const Matrix<uint8_t>& before, const Matrix<uint8_t>& after) {
  int64_t sum = 0;
  for (int64_t pixel = 0; pixel < after.rows; ++pixel) {
    for (int64_t c = 0; c < after.cols; ++c) {
      const int error = before(pixel, before.cols < 3 ? 0 : c) - after(pixel, c);
      sum += error * error;
    }
  }
  if (sum == 0) return HUGE_VAL;
  return 10 * std::log10(255.0 * 255 * static_cast<double>(after.values.size()) / static_cast<double>(sum));
}

/// Whether a viewer that takes the pixels for sRGB, as it does in a JPEG without a profile, would show them wrongly.
bool needs_png_chunks(const io::Appearance& appearance) {
  const auto& chunks = appearance.png_chunks;
  if (!appearance.icc_profile.empty() || chunks.contains("sRGB")) return false;
  const auto gamma = chunks.find("gAMA");
  const bool usual_gamma = gamma == chunks.end() || gamma->second == io::big_endian(45455);
  return !usual_gamma || chunks.contains("cHRM") || chunks.contains("cICP");
}

void encode(const io::Image& original, const QuantizeSettings& settings, int64_t memory_left, QuantizedFile& file) {
  QuantizeResult& result = file.result;
  if (settings.format == io::ImageFormat::jpeg) {
    file.bytes = io::encode_jpeg(paint(result.palette, result.indices, file.appearance, memory_left));
    result.psnr = psnr_between(original.pixels, io::decode_image(file.bytes).pixels);
    if (needs_png_chunks(file.appearance)) {
      result.warnings.emplace_back("JPEG cannot hold its gamma or primaries, so the picture may look different");
    }
  } else if (result.palette.rows > 256) {
    file.bytes = io::encode_png(paint(result.palette, result.indices, file.appearance, memory_left));
  } else {
    file.bytes = io::encode_indexed_png(result.palette, result.indices, file.appearance);
    if (io::profile_describes(file.appearance.icc_profile, "GRAY")) {
      result.warnings.emplace_back("its profile is for grey, which an indexed PNG cannot hold, so it is dropped");
    }
  }
}

void quantize_image(const io::Image& image, const QuantizeSettings& settings, QuantizedFile& file) {
  QuantizeOptions options = settings.options;
  int64_t& limit = options.execution.memory;
  const int64_t memory_left = io::limit_of(limit) - std::ssize(image.pixels.values);
  // 0 would lift the limit.
  if (limit > 0) limit = std::max<int64_t>(memory_left, 1);

  const detail::Stopwatch stopwatch;
  try {
    const ProgressBar bar(options.execution, settings.quiet);
    const ImageView view{image.pixels.values.data(), image.width, image.height, image.pixels.cols};
    file.result = settings.k > 0 ? quantize(view, settings.k, options) : apply_palette(view, settings.palette, options);
  } catch (const InvalidInput& error) {
    // The library knows only of the part of the limit that the decoded picture left.
    if (error.kind() == ErrorKind::memory_limit) {
      io::reject("quantizing it needs more than the memory limit of ", settings.options.execution.memory, " bytes");
    }
    if (error.argument() != "image") throw;
    throw InvalidInput(detail::Fault::of(error).cause);
  }
  file.seconds = stopwatch.seconds();
  file.result.warnings = image.warnings;
  file.appearance = image.appearance;
  encode(image, settings, memory_left - 4 * image.pixels.rows, file);
}

}  // namespace

QuantizedFile quantize_file(const std::string& path, const QuantizeSettings& settings) {
  const int64_t limit = io::limit_of(settings.options.execution.memory);
  QuantizedFile file;
  const io::Image image = parse_file(path, limit, [&](const io::Bytes& bytes) {
    file.input_bytes = std::ssize(bytes.view);
    return io::decode_image(bytes.view, limit - bytes.allocated);
  });
  const std::string name = io::input_name(path);
  io::naming_errors(name, [&] { quantize_image(image, settings, file); });
  for (std::string& warning : file.result.warnings) warning.insert(0, name + ": ");
  return file;
}

}  // namespace nearkit::cli
