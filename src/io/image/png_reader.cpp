#include <png.h>

#include <cstring>
#include <new>
#include <utility>

#include "files/naming.h"
#include "io/gzip.h"
#include "io/image/decoders.h"

namespace nearkit::io {
namespace {

/// libpng hands these over unread, so that they can be written again as they are.
struct RawChunk {
  const char* name;
  size_t appearance_size;  ///< 0 if it is no part of the Appearance.
};
constexpr std::array<RawChunk, 7> raw_chunks{
    {{"gAMA", 4}, {"cHRM", 32}, {"sRGB", 1}, {"cICP", 4}, {"pHYs", 9}, {"eXIf", 0}, {"acTL", 0}}};

class PngReader {
 public:
  explicit PngReader(std::string_view bytes)
      : file_size_(bytes.size()),
        unread_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Image read(int64_t memory_limit, Depth depth) {
    if (info_ == nullptr) throw std::bad_alloc();
    trap_.run([&] { read_header(); });
    const bool indexed = png_get_color_type(png_, info_) == PNG_COLOR_TYPE_PALETTE;
    if (depth == Depth::stored && png_get_bit_depth(png_, info_) == 16) image_.channel_bytes = 2;
    allocate(indexed, memory_limit);
    trap_.run([&] { read_rows(indexed); });
    if (indexed) look_up_colors();
    take_chunks();
    return turn_upright(std::move(image_), orientation_, memory_limit);
  }

 private:
  static PngReader& of(png_structp png) { return *static_cast<PngReader*>(png_get_error_ptr(png)); }
  static void on_error(png_structp png, const char* message) {
    PngReader& reader = of(png);
    // libpng names the faulty field of a header in a warning, and then fails in general terms.
    const bool named = std::strcmp(message, "Invalid IHDR data") == 0 && !reader.image_.warnings.empty();
    if (named) message = reader.image_.warnings.front().c_str();
    if (std::strcmp(message, "IEND: out of place") == 0) message = "it has no pixel data (IDAT)";
    reader.trap_.fail("damaged PNG: ", message);
  }
  /// libpng only warns of a fault in the pixels' stream that shows after the last line. Bytes after its end do no harm.
  static void on_warning(png_structp png, const char* message) {
    const std::string_view said = message;
    if (said.starts_with("IDAT: ") && !said.ends_with("Extra compressed data") && !said.ends_with("IDATs found")) {
      on_error(png, message);
    }
    add_warning(of(png).image_, message);
  }
  static void on_read(png_structp png, png_bytep out, size_t count) {
    std::string_view& unread = of(png).unread_;
    if (count > unread.size()) png_error(png, "the file is cut short");
    std::memcpy(out, unread.data(), count);
    unread.remove_prefix(count);
  }

  void read_header() {
    png_set_read_fn(png_, this, on_read);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_crc_action(png_, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_set_option(png_, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    const auto handle = [&](const char* name, int how) {
      png_set_keep_unknown_chunks(png_, how, reinterpret_cast<png_const_bytep>(name), 1);
    };
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    handle("iCCP", PNG_HANDLE_CHUNK_AS_DEFAULT);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT, nullptr, 0);
    for (const RawChunk& chunk : raw_chunks) handle(chunk.name, PNG_HANDLE_CHUNK_ALWAYS);
    png_read_info(png_, info_);
  }

  void allocate(bool indexed, int64_t memory_limit) {
    const int64_t width = png_get_image_width(png_, info_);
    const int64_t height = png_get_image_height(png_, info_);
    const int64_t stored_channels = png_get_channels(png_, info_);
    check_image_size(width, height, 0, memory_limit);
    const int64_t bits = width * height * stored_channels * png_get_bit_depth(png_, info_);
    if (bits / 8 / max_gzip_ratio > std::ssize(unread_)) throw_more_than_file_holds(width, height, file_size_);
    const int64_t channels = (indexed ? 3 : stored_channels) + (png_get_valid(png_, info_, PNG_INFO_tRNS) != 0 ? 1 : 0);
    image_.pixels = blank_image(width, height, channels * image_.channel_bytes, memory_limit).pixels;
    image_.width = width;
    image_.height = height;
  }

  /// Indices fill the start of the pixels, a byte each.
  void read_rows(bool indexed) {
    indexed ? png_set_packing(png_) : png_set_expand(png_);
    static_assert(std::endian::native == std::endian::little);
    image_.channel_bytes == 2 ? png_set_swap(png_) : png_set_scale_16(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    const auto row_size = static_cast<size_t>(image_.width * (indexed ? 1 : image_.pixels.cols));
    if (png_get_rowbytes(png_, info_) != row_size) png_error(png_, "its transparency does not fit its colour type");
    for (int pass = 0; pass < passes; ++pass) {
      for (size_t y = 0; y < static_cast<size_t>(image_.height); ++y) {
        png_read_row(png_, &image_.pixels.values[y * row_size], nullptr);
      }
    }
    png_read_end(png_, info_);
  }

  /// libpng would make an index past the palette's end black.
  void look_up_colors() {
    png_colorp colors = nullptr;
    png_bytep alphas = nullptr;
    int count = 0;
    int alpha_count = 0;
    png_get_PLTE(png_, info_, &colors, &count);
    png_get_tRNS(png_, info_, &alphas, &alpha_count, nullptr);
    Matrix<uint8_t>& pixels = image_.pixels;
    for (int64_t pixel = pixels.rows - 1; pixel >= 0; --pixel) {
      const int index = pixels.values[static_cast<size_t>(pixel)];
      if (index >= count) reject("damaged PNG: a pixel uses colour ", index, " of a palette of ", count);
      uint8_t* out = &pixels(pixel, 0);
      if (pixels.cols == 4) out[3] = index < alpha_count ? alphas[index] : 255;
      std::memcpy(out, &colors[index], 3);
    }
  }

  void take_chunks() {
    Appearance& appearance = image_.appearance;
    png_charp profile_name = nullptr;
    png_bytep profile = nullptr;
    png_uint_32 profile_size = 0;
    int method = 0;
    if (png_get_iCCP(png_, info_, &profile_name, &method, &profile, &profile_size) != 0) {
      appearance.icc_profile.assign(profile, profile + profile_size);
    }
    png_unknown_chunkp chunks = nullptr;
    const int count = png_get_unknown_chunks(png_, info_, &chunks);
    for (int i = 0; i < count; ++i) {
      const std::string name = reinterpret_cast<const char*>(chunks[i].name);
      const std::string contents(chunks[i].data, chunks[i].data + chunks[i].size);
      if (name == "eXIf") orientation_ = exif_orientation(contents);
      if (name == "acTL") add_warning(image_, "it is animated, and only its still picture is read");
      // After the pixels they are out of place, and viewers ignore them.
      if (contents.empty() || (chunks[i].location & PNG_AFTER_IDAT) != 0) continue;
      for (const RawChunk& raw : raw_chunks) {
        if (name == raw.name && contents.size() == raw.appearance_size) appearance.png_chunks.emplace(name, contents);
      }
    }
  }

  ErrorTrap trap_;
  Image image_;
  int orientation_ = 1;
  size_t file_size_;
  std::string_view unread_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

Image decode_png(std::string_view bytes, int64_t memory_limit, Depth depth) {
  if (!bytes.starts_with(png_signature)) {
    if (png_signature.starts_with(bytes)) reject("damaged PNG: the file is cut short");
    const bool line_ends = bytes.starts_with(png_signature.substr(0, 4));
    reject("damaged PNG: its signature is wrong", line_ends ? ", as after a transfer in text mode" : "");
  }
  return PngReader(bytes).read(memory_limit, depth);
}

}  // namespace nearkit::io
