#include "io/image/jpeg_writer.h"

#include <cstdio>  // jpeglib.h needs it first.
//
#include <jpeglib.h>

#include <algorithm>

#include "io/image/decoders.h"

namespace nearkit::io {
namespace {

class JpegWriter {
 public:
  JpegWriter() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = [](j_common_ptr jpeg) {
      std::array<char, JMSG_LENGTH_MAX> message{};
      jpeg->err->format_message(jpeg, message.data());
      static_cast<JpegWriter*>(jpeg->client_data)->trap_.fail("cannot write a JPEG: ", message.data());
    };
    destination_.init_destination = destination_.term_destination = [](j_compress_ptr) {};
    destination_.empty_output_buffer = [](j_compress_ptr jpeg) -> boolean {
      static_cast<JpegWriter*>(jpeg->client_data)->grow();
      return TRUE;
    };
  }
  JpegWriter(const JpegWriter&) = delete;
  JpegWriter& operator=(const JpegWriter&) = delete;
  ~JpegWriter() { jpeg_destroy_compress(&jpeg_); }

  std::string write(const Image& image) {
    const int64_t channels = image.pixels.cols, colors = channels < 3 ? 1 : 3;
    std::vector<uint8_t> line(static_cast<size_t>(image.width * colors));
    grow();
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
    file_.resize(file_.size() - destination_.free_in_buffer);
    return std::move(file_);
  }

 private:
  void grow() {
    const size_t used = file_.size();
    file_.resize(2 * used + 4096);
    destination_.next_output_byte = reinterpret_cast<JOCTET*>(&file_[used]);
    destination_.free_in_buffer = file_.size() - used;
  }

  void start(const Image& image, int colors) {
    jpeg_create_compress(&jpeg_);
    jpeg_.dest = &destination_;
    jpeg_.image_width = static_cast<JDIMENSION>(image.width);
    jpeg_.image_height = static_cast<JDIMENSION>(image.height);
    jpeg_.input_components = colors;
    jpeg_.in_color_space = colors == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg_);
    jpeg_set_quality(&jpeg_, 95, TRUE);
    jpeg_.comp_info[0].h_samp_factor = jpeg_.comp_info[0].v_samp_factor = 1;
    jpeg_.optimize_coding = TRUE;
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
  jpeg_destination_mgr destination_{};
  std::string file_;
};

}  // namespace

std::string encode_jpeg(const Image& image) { return JpegWriter().write(image); }

}  // namespace nearkit::io
