#include <cstdio>  // jpeglib.h needs it first.
//
#include <jpeglib.h>
//
#include <jerror.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "io/image/decoders.h"
#include "io/image/orientation.h"

namespace nearkit::io {
namespace {

/// Each scan is a pass over the whole picture, and may take a few bytes. Encoders write about ten.
constexpr int max_scans = 500;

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

  StoredImage read(int64_t memory_limit) {
    trap_.run([&] { read_header(); });
    allocate(memory_limit);
    take_markers();
    trap_.run([&] { read_rows(); });
    if (jpeg_.out_color_space == JCS_CMYK) ink_to_rgb();
    return std::move(stored_);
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
    std::array<char, JMSG_LENGTH_MAX> message{};
    jpeg->err->format_message(jpeg, message.data());
    reader.trap_.fail("damaged JPEG: ", reader.ended_ ? "the file is cut short" : message.data());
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
        return add_warning(reader.stored_.image, "its end marker is missing");
      case JWRN_EXTRANEOUS_DATA:
      case JWRN_JFIF_MAJOR:
      case JWRN_ADOBE_XFORM:
      case JWRN_NOT_SEQUENTIAL:
      case JWRN_BOGUS_ICC: {
        std::array<char, JMSG_LENGTH_MAX> message{};
        jpeg->err->format_message(jpeg, message.data());
        return add_warning(reader.stored_.image, message.data());
      }
      default:
        on_error(jpeg);
    }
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
    if (jpeg_.out_color_space == JCS_UNKNOWN) {
      throw InvalidInput("JPEG with " + std::to_string(channels) + " components is not supported");
    }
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
    Image& image = stored_.image;
    image.pixels = blank_image(width, height, channels).pixels;
    image.width = width;
    image.height = height;
  }

  void take_markers() {
    for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view contents(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (marker->marker == JPEG_APP0 + 1 && contents.starts_with("Exif")) {
        stored_.orientation = exif_orientation(contents);
        break;
      }
    }
    JOCTET* data = nullptr;
    unsigned size = 0;
    trap_.run([&] { jpeg_read_icc_profile(&jpeg_, &data, &size); });
    const std::unique_ptr<JOCTET, decltype(&std::free)> owner(data, std::free);
    const std::string profile(data, data + size);
    if (profile_describes(profile, jpeg_.num_components == 1 ? "GRAY" : "RGB ") && jpeg_.num_components != 4) {
      stored_.image.appearance.icc_profile = profile;
    } else if (!profile.empty()) {
      add_warning(stored_.image, jpeg_.num_components == 4
                                     ? "its CMYK profile is not used, so the colours are approximate"
                                     : "its colour profile does not fit its pixels, and is dropped");
    }
  }

  void read_rows() {
    jpeg_start_decompress(&jpeg_);
    while (jpeg_.output_scanline < jpeg_.output_height) {
      JSAMPROW row = &stored_.image.pixels(jpeg_.output_scanline * stored_.image.width, 0);
      jpeg_read_scanlines(&jpeg_, &row, 1);
    }
    jpeg_finish_decompress(&jpeg_);
  }

  /// Adobe's files store 255 for no ink, and others store 0.
  void ink_to_rgb() {
    const int flip = jpeg_.saw_Adobe_marker != 0 ? 0 : 255;
    Matrix<uint8_t>& pixels = stored_.image.pixels;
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
  StoredImage stored_;
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  bool several_scans_ = false;
  bool ended_ = false;
};

}  // namespace

StoredImage decode_jpeg(std::string_view bytes, int64_t memory_limit) { return JpegReader(bytes).read(memory_limit); }

}  // namespace nearkit::io
