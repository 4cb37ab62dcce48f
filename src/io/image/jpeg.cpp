#include <cstdio>  // jpeglib.h needs it first.
//
#include <jpeglib.h>
//
#include <jerror.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <utility>

#include "files/naming.h"
#include "io/image/decoders.h"

namespace nearkit::io {
namespace {

/// Each scan is a pass over the whole picture, and may take a few bytes. Encoders write about ten.
constexpr int max_scans = 500;

/// The units of resolution in JFIF.
constexpr uint8_t per_inch = 1, per_centimeter = 2;

std::array<char, JMSG_LENGTH_MAX> message_of(j_common_ptr jpeg) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  jpeg->err->format_message(jpeg, message.data());
  return message;
}

class JpegReader {
 public:
  explicit JpegReader(std::string_view bytes) : bytes_(bytes) {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    progress_.progress_monitor = on_progress;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&jpeg_); }

  Image read(int64_t memory_limit) {
    trap_.run([&] { read_header(); });
    allocate(memory_limit);
    take_markers();
    trap_.run([&] { read_rows(); });
    if (jpeg_.out_color_space == JCS_CMYK) ink_to_rgb();
    return turn_upright(std::move(image_), orientation_, memory_limit);
  }

 private:
  static JpegReader& of(j_common_ptr jpeg) { return *static_cast<JpegReader*>(jpeg->client_data); }

  static void on_error(j_common_ptr jpeg) {
    JpegReader& reader = of(jpeg);
    const int code = jpeg->err->msg_code;
    const int detail = jpeg->err->msg_parm.i[0];
    const auto refuse = [&](const char* kind) { reader.trap_.fail(kind, " is not supported"); };
    if (code == JERR_BAD_PRECISION && detail == 12) refuse("12-bit JPEG");
    if (code == JERR_SOF_UNSUPPORTED) refuse(detail % 4 == 3 ? "lossless JPEG" : "hierarchical JPEG");
    if (code == JERR_EMPTY_IMAGE && reader.jpeg_.image_height == 0) refuse("JPEG with its height in a DNL marker");
    reader.trap_.fail("damaged JPEG: ", reader.ended_ ? "the file is cut short" : message_of(jpeg).data());
  }

  /// libjpeg only warns where it makes pixels up. Those cases are errors here.
  static void on_message(j_common_ptr jpeg, int level) {
    if (level >= 0) return;
    JpegReader& reader = of(jpeg);
    switch (jpeg->err->msg_code) {
      case JWRN_JPEG_EOF:
        reader.ended_ = true;
        // A single Huffman scan shows by itself whether more than the end marker is missing.
        if (reader.several_scans_ || reader.jpeg_.arith_code != 0) on_error(jpeg);
        return add_warning(reader.image_, "its end marker is missing");
      case JWRN_EXTRANEOUS_DATA:
        if (reader.jpeg_.input_scan_number > 0 && !reader.skipped_padding()) on_error(jpeg);
        [[fallthrough]];
      case JWRN_JFIF_MAJOR:
      case JWRN_NOT_SEQUENTIAL:
      case JWRN_BOGUS_ICC:
        return add_warning(reader.image_, message_of(jpeg).data());
      default:
        on_error(jpeg);
    }
  }

  /// Whether the bytes that libjpeg has just passed over are zeros. Others are the rest of a scan in which it lost
  /// step.
  [[nodiscard]] bool skipped_padding() const {
    const std::string_view read = bytes_.substr(0, bytes_.size() - (ended_ ? 0 : jpeg_.src->bytes_in_buffer));
    return std::cmp_greater(read.size() - read.find_last_not_of('\0'), errors_.msg_parm.i[0]);
  }

  static void on_progress(j_common_ptr jpeg) {
    if (of(jpeg).jpeg_.input_scan_number > max_scans) of(jpeg).trap_.fail("it is beyond the limit of 500 JPEG scans");
  }

  void read_header() {
    jpeg_create_decompress(&jpeg_);
    jpeg_.progress = &progress_;
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(bytes_.data()), bytes_.size());
    for (const int marker : {JPEG_APP0 + 1, JPEG_APP0 + 2}) jpeg_save_markers(&jpeg_, marker, 0xffff);
    jpeg_read_header(&jpeg_, TRUE);
    several_scans_ = jpeg_has_multiple_scans(&jpeg_) != 0;
  }

  void allocate(int64_t memory_limit) {
    const int64_t width = jpeg_.image_width;
    const int64_t height = jpeg_.image_height;
    const int channels = jpeg_.num_components;
    if (jpeg_.out_color_space == JCS_UNKNOWN) reject("JPEG with ", channels, " components is not supported");
    check_image_size(width, height, 0, memory_limit);
    // Huffman coding takes a bit for each block at the least.
    int64_t blocks = 0;
    for (int i = 0; i < channels; ++i) {
      blocks += int64_t{jpeg_.comp_info[i].width_in_blocks} * jpeg_.comp_info[i].height_in_blocks;
    }
    if (jpeg_.arith_code == 0 && blocks / 8 > std::ssize(bytes_)) {
      throw_more_than_file_holds(width, height, bytes_.size());
    }
    // Between scans libjpeg keeps up to two bytes for each sample.
    check_image_size(width, height, several_scans_ ? 3 * channels : channels, memory_limit);
    image_.pixels = blank_image(width, height, channels).pixels;
    image_.width = width;
    image_.height = height;
  }

  void take_markers() {
    std::string resolution;
    if (jpeg_.density_unit == per_inch || jpeg_.density_unit == per_centimeter) {
      resolution = resolution_chunk(jpeg_.X_density, jpeg_.Y_density, jpeg_.density_unit == per_inch ? inch : 0.01);
    }
    for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view contents(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (marker->marker == JPEG_APP0 + 1 && contents.starts_with("Exif")) {
        orientation_ = exif_orientation(contents);
        if (resolution.empty()) resolution = exif_resolution(contents);
        break;
      }
    }
    if (!resolution.empty()) image_.appearance.png_chunks["pHYs"] = resolution;
    JOCTET* data = nullptr;
    unsigned size = 0;
    trap_.run([&] { jpeg_read_icc_profile(&jpeg_, &data, &size); });
    const std::unique_ptr<JOCTET, decltype(&std::free)> owner(data, std::free);
    const std::string profile(data, data + size);
    if (profile_describes(profile, jpeg_.num_components == 1 ? "GRAY" : "RGB ") && jpeg_.num_components != 4) {
      image_.appearance.icc_profile = profile;
    } else if (!profile.empty()) {
      add_warning(image_, jpeg_.num_components == 4 ? "its CMYK profile is not used, so the colours are approximate"
                                                    : "its colour profile does not fit its pixels, and is dropped");
    }
  }

  void read_rows() {
    jpeg_start_decompress(&jpeg_);
    while (jpeg_.output_scanline < jpeg_.output_height) {
      JSAMPROW row = &image_.pixels(jpeg_.output_scanline * image_.width, 0);
      jpeg_read_scanlines(&jpeg_, &row, 1);
    }
    jpeg_finish_decompress(&jpeg_);
  }

  /// Adobe's files store 255 for no ink, and others store 0.
  void ink_to_rgb() {
    const int flip = jpeg_.saw_Adobe_marker != 0 ? 0 : 255;
    Matrix<uint8_t>& pixels = image_.pixels;
    uint8_t* out = pixels.values.data();
    for (int64_t pixel = 0; pixel < pixels.rows; ++pixel) {
      const int light = pixels(pixel, 3) ^ flip;
      for (int c = 0; c < 3; ++c) *out++ = static_cast<uint8_t>(((pixels(pixel, c) ^ flip) * light + 127) / 255);
    }
    pixels.cols = 3;
    pixels.values.resize(static_cast<size_t>(pixels.rows * 3));
  }

  std::string_view bytes_;
  ErrorTrap trap_;
  Image image_;
  int orientation_ = 1;
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  bool several_scans_ = false;
  bool ended_ = false;
};

class JpegWriter {
 public:
  JpegWriter() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = [](j_common_ptr jpeg) {
      static_cast<JpegWriter*>(jpeg->client_data)->trap_.fail("cannot write a JPEG: ", message_of(jpeg).data());
    };
  }
  JpegWriter(const JpegWriter&) = delete;
  JpegWriter& operator=(const JpegWriter&) = delete;
  ~JpegWriter() {
    // After a failure, only this brings `bytes_` up to date.
    if (jpeg_.dest != nullptr) jpeg_.dest->term_destination(&jpeg_);
    jpeg_destroy_compress(&jpeg_);
    std::free(bytes_);
  }

  std::string write(const Image& image) {
    const int64_t channels = image.pixels.cols, colors = channels < 3 ? 1 : 3;
    std::vector<uint8_t> line(static_cast<size_t>(image.width * colors));
    trap_.run([&] { start(image, static_cast<int>(colors)); });
    for (int64_t y = 0; y < image.height; ++y) {
      JSAMPROW start = line.data();
      for (int64_t x = 0; x < image.width; ++x) {
        const uint8_t* pixel = &image.pixels(y * image.width + x, 0);
        if (channels > colors && pixel[colors] != 255) throw InvalidInput("JPEG cannot hold transparency; write a PNG");
        std::copy_n(pixel, colors, start + x * colors);
      }
      trap_.run([&] { jpeg_write_scanlines(&jpeg_, &start, 1); });
    }
    trap_.run([&] { jpeg_finish_compress(&jpeg_); });
    return {bytes_, bytes_ + size_};
  }

 private:
  void set_resolution(const Appearance& appearance) {
    const auto chunk = appearance.png_chunks.find("pHYs");
    if (chunk == appearance.png_chunks.end() || chunk->second.size() != 9 || chunk->second[8] != 1) return;
    const auto dots = [bytes = std::string_view(chunk->second)](size_t at) {
      return std::lround(static_cast<double>(unsigned_from(bytes.substr(at, 4), std::endian::big)) * inch);
    };
    if (std::min(dots(0), dots(4)) < 1 || std::max(dots(0), dots(4)) > UINT16_MAX) return;
    jpeg_.density_unit = per_inch;
    jpeg_.X_density = static_cast<UINT16>(dots(0));
    jpeg_.Y_density = static_cast<UINT16>(dots(4));
  }

  void start(const Image& image, int colors) {
    jpeg_create_compress(&jpeg_);
    jpeg_mem_dest(&jpeg_, &bytes_, &size_);
    jpeg_.image_width = static_cast<JDIMENSION>(image.width);
    jpeg_.image_height = static_cast<JDIMENSION>(image.height);
    jpeg_.input_components = colors;
    jpeg_.in_color_space = colors == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg_);
    jpeg_set_quality(&jpeg_, 95, TRUE);
    jpeg_.comp_info[0].h_samp_factor = jpeg_.comp_info[0].v_samp_factor = 1;
    jpeg_.optimize_coding = TRUE;
    set_resolution(image.appearance);
    jpeg_start_compress(&jpeg_, TRUE);
    const std::string& profile = image.appearance.icc_profile;
    if (profile_describes(profile, colors == 1 ? "GRAY" : "RGB ")) {
      jpeg_write_icc_profile(&jpeg_, reinterpret_cast<const JOCTET*>(profile.data()),
                             static_cast<unsigned>(profile.size()));
    }
  }

  ErrorTrap trap_;
  jpeg_compress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  unsigned char* bytes_ = nullptr;
  unsigned long size_ = 0;
};

}  // namespace

Image decode_jpeg(std::string_view bytes, int64_t memory_limit) { return JpegReader(bytes).read(memory_limit); }

std::string encode_jpeg(const Image& image) { return JpegWriter().write(image); }

}  // namespace nearkit::io
