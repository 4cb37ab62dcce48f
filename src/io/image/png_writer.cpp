#include <png.h>

#include <new>

#include "files/naming.h"
#include "io/image/decoders.h"

namespace nearkit::io {

namespace {

/// zlib's. With an indexed photograph, its default of 6 takes half as long again for a file that is 2% smaller.
constexpr int level = 4;

class PngWriter {
 public:
  PngWriter() = default;
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;
  ~PngWriter() { png_destroy_write_struct(&png_, &info_); }

  /// line(y) has a byte for each channel, or for each index into a palette of those colours and alphas.
  std::string write(int64_t width, int64_t height, int depth, int color_type, const Appearance& appearance,
                    const auto& line, std::span<const png_color> colors = {}, std::span<const png_byte> alphas = {}) {
    if (info_ == nullptr) throw std::bad_alloc();
    check_image_size(width, height, 0, no_limit);
    trap_.run([&] {
      png_set_write_fn(png_, &file_, on_write, [](png_structp) {});
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      png_set_compression_level(png_, level);
      png_set_IHDR(png_, info_, width, height, depth, color_type, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                   PNG_FILTER_TYPE_DEFAULT);
      if (!colors.empty()) png_set_PLTE(png_, info_, colors.data(), static_cast<int>(colors.size()));
      if (!alphas.empty()) png_set_tRNS(png_, info_, alphas.data(), static_cast<int>(alphas.size()), nullptr);
      write_appearance(appearance, (color_type & PNG_COLOR_MASK_COLOR) != 0 ? "RGB " : "GRAY");
      png_write_info(png_, info_);
      png_set_packing(png_);
      for (int64_t y = 0; y < height; ++y) png_write_row(png_, line(y));
      png_write_end(png_, nullptr);
    });
    return std::move(file_);
  }

 private:
  static void on_error(png_structp png, const char* message) {
    static_cast<ErrorTrap*>(png_get_error_ptr(png))->fail("cannot write a PNG: ", message);
  }

  static void on_write(png_structp png, png_bytep bytes, size_t count) {
    static_cast<std::string*>(png_get_io_ptr(png))->append(bytes, bytes + count);
  }

  /// libpng leaves out a profile that it would not read.
  void write_appearance(const Appearance& appearance, std::string_view space) {
    const auto bytes = [](const std::string& text) { return reinterpret_cast<png_const_bytep>(text.c_str()); };
    png_set_benign_errors(png_, 1);
    png_set_option(png_, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    if (const std::string& profile = appearance.icc_profile; profile_describes(profile, space)) {
      png_set_iCCP(png_, info_, "ICC profile", PNG_COMPRESSION_TYPE_BASE, bytes(profile), profile.size());
    }
    png_write_info_before_PLTE(png_, info_);
    for (const auto& [name, contents] : appearance.png_chunks) {
      if (name == "sRGB" && png_get_valid(png_, info_, PNG_INFO_iCCP) != 0) continue;
      png_write_chunk(png_, bytes(name), bytes(contents), contents.size());
    }
  }

  ErrorTrap trap_;
  std::string file_;
  png_structp png_ = png_create_write_struct(PNG_LIBPNG_VER_STRING, &trap_, on_error, [](png_structp, const char*) {});
  png_infop info_ = png_create_info_struct(png_);
};

}  // namespace

std::string encode_png(const Image& image) {
  const int64_t channels = image.pixels.cols;
  if (channels < 1 || channels > 4 || std::ssize(image.pixels.values) != image.width * image.height * channels) {
    reject("the pixels do not fit the picture's size");
  }
  constexpr std::array color_types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
  return PngWriter().write(image.width, image.height, 8, color_types.at(channels - 1), image.appearance,
                           [&](int64_t y) { return &image.pixels(y * image.width, 0); });
}

std::string encode_indexed_png(const Matrix<uint8_t>& palette, const Matrix<int32_t>& indices,
                               const Appearance& appearance) {
  if (palette.rows < 1 || palette.rows > 256) reject("a PNG cannot have a palette of ", palette.rows, " colours");
  int depth = 1;
  while (palette.rows > 1 << depth) depth *= 2;
  std::vector<png_color> colors;
  std::vector<png_byte> alphas, bytes(indices.cols);
  for (int64_t entry = 0; entry < palette.rows; ++entry) {
    const auto channel = [&](int c) { return palette(entry, palette.cols < 3 ? 0 : c); };
    colors.push_back({channel(0), channel(1), channel(2)});
    if (palette.cols % 2 == 0) alphas.push_back(palette(entry, palette.cols - 1));
  }
  while (!alphas.empty() && alphas.back() == 255) alphas.pop_back();
  const auto line = [&](int64_t y) {
    std::copy_n(&indices(y, 0), indices.cols, bytes.data());
    return bytes.data();
  };
  return PngWriter().write(indices.cols, indices.rows, depth, PNG_COLOR_TYPE_PALETTE, appearance, line, colors, alphas);
}

}  // namespace nearkit::io
