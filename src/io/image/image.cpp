#include "io/image/image.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "files/naming.h"
#include "io/image/decoders.h"

namespace nearkit::io {
namespace {

std::string size_text(int64_t width, int64_t height) { return text(width, " x ", height, " pixels"); }

std::string why_not_an_image(std::string_view bytes) {
  if (bytes.empty()) return "is empty";
  struct Mark {
    size_t at;
    std::string_view bytes;
    const char* format;
  };
  for (const Mark& mark : {Mark{0, "GIF8", "GIF"}, Mark{8, "WEBP", "WebP"}, Mark{0, "II*", "TIFF"},
                           Mark{0, {"MM\0*", 4}, "TIFF"}, Mark{4, "ftypavif", "AVIF"}, Mark{4, "ftyphei", "HEIC"}}) {
    if (bytes.size() > mark.at && bytes.substr(mark.at).starts_with(mark.bytes)) {
      return std::string("is in the ") + mark.format + " format; only PNG and JPEG are read";
    }
  }
  return "is not a PNG or JPEG picture";
}

}  // namespace

void check_image_size(int64_t width, int64_t height, int64_t bytes_per_pixel, int64_t memory_limit) {
  if (width < 1 || height < 1) reject("a picture of ", size_text(width, height), " is empty");
  if (width > max_image_pixels / height) {
    reject("a picture of ", size_text(width, height), " is beyond the limit of ", max_image_pixels, " pixels");
  }
  if (width * height * bytes_per_pixel > memory_limit) {
    reject("a picture of ", size_text(width, height), " needs more than the ", memory_limit,
           " bytes that the memory limit leaves");
  }
}

void throw_more_than_file_holds(int64_t width, int64_t height, size_t file_size) {
  reject("the header claims ", size_text(width, height), ", more than a file of ", file_size, " bytes can hold");
}

void add_warning(Image& image, const std::string& warning) {
  constexpr size_t most = 8;
  auto& all = image.warnings;
  if (all.size() < most && std::find(all.begin(), all.end(), warning) == all.end()) all.push_back(warning);
}

Image blank_image(int64_t width, int64_t height, int64_t channels, int64_t memory_limit) {
  check_image_size(width, height, channels, memory_limit);
  Image image{width, height, {width * height, channels}};
  image.pixels.values.resize(static_cast<size_t>(width * height * channels));
  return image;
}

std::optional<ImageFormat> detect_image(std::string_view bytes) {
  if (bytes.starts_with("\xff\xd8\xff")) return ImageFormat::jpeg;
  if (bytes.starts_with(png_signature.substr(0, 4))) return ImageFormat::png;
  if (bytes.size() < png_signature.size()) return std::nullopt;
  const int wrong = std::inner_product(png_signature.begin(), png_signature.end(), bytes.begin(), 0, std::plus{},
                                       std::not_equal_to{});
  return wrong <= 1 ? std::optional(ImageFormat::png) : std::nullopt;
}

Image decode_image(std::string_view bytes, int64_t memory_limit, Depth depth) {
  const std::optional<ImageFormat> format = detect_image(bytes);
  if (!format) throw InvalidInput(why_not_an_image(bytes));
  return format == ImageFormat::png ? decode_png(bytes, memory_limit, depth) : decode_jpeg(bytes, memory_limit);
}

}  // namespace nearkit::io
