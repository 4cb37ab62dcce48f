// Quantizes one picture, from its file to the bytes of the new one.
#pragma once

#include <string>

#include "io/image/image.h"
#include "io/image/strips.h"
#include "nearkit/quantize.h"

namespace nearkit::cli {

struct QuantizeSettings {
  int32_t k = 0;
  QuantizeOptions options;
  io::ImageFormat format = io::ImageFormat::png;
  io::ForEach for_each;
  bool quiet = false;
};

struct QuantizedFile {
  QuantizeResult result;  ///< With the warnings of reading and writing too. For a JPEG, the PSNR is that of the file.
  io::Appearance appearance;
  std::string bytes;
  int64_t input_bytes = 0;
  double seconds = 0;  ///< Without decoding and encoding.
};

/// Errors and warnings begin with the input's name.
QuantizedFile quantize_file(const std::string& path, const QuantizeSettings& settings);

}  // namespace nearkit::cli
