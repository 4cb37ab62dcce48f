#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nearkit/execution.h"
#include "nearkit/matrix.h"

namespace nearkit {

/// 8-bit pixels in the caller's memory, line after line from the top. Colours are not multiplied by alpha.
struct ImageView {
  const uint8_t* pixels = nullptr;
  int64_t width = 0;
  int64_t height = 0;
  int64_t channels = 3;  ///< 1: grey. 2: grey and alpha. 3: RGB. 4: RGB and alpha.
  /// From one line to the next, which may be negative. 0 means width * channels.
  int64_t line_stride_bytes = 0;
};

enum class ColorSpace {
  rgb,  ///< The stored values, for the best PSNR.
  lab   ///< CIELAB, taking the pixels for sRGB, for the least perceived error.
};

struct QuantizeOptions {
  /// Where distances between colours are measured.
  ColorSpace space = ColorSpace::rgb;
  /// Passes each pixel's error on to its neighbours, most of all in smooth areas, where bands would show.
  bool dither = false;
  /// The most updates in each stage of k-means: on groups of like colours, and then on the distinct colours.
  int max_iter = 100;
  uint64_t seed = 0;
  Execution execution{};
};

struct QuantizeResult {
  /// At most k different rows, all in use, with the image's channels. They rise by alpha, and then by brightness.
  Matrix<uint8_t> palette;
  Matrix<int32_t> indices;      ///< height x width: each pixel's row of the palette.
  std::vector<int64_t> counts;  ///< The number of pixels with each index.
  /// The mean squared distance in `space` from a pixel to its nearest entry, before each update on the distinct
  /// colours and last for the palette that they led to: iterations + 1 values.
  std::vector<double> scores;
  int iterations = 0;
  /// Of the indexed picture against the image, in decibels, in RGB. With alpha it averages the errors on black and
  /// on white. Infinite when nothing was lost.
  double psnr = 0;
  std::string target;  ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Reduces an image to at most k colours by k-means. Without dithering each pixel gets its nearest entry, the first
/// on a tie. Clear and opaque pixels choose among entries of their own kind, so an image with both needs k >= 2.
/// The same image, options and seed give the same palette and indices on every target and for any number of threads.
QuantizeResult quantize(const ImageView& image, int64_t k, const QuantizeOptions& options = {});

/// Gives each pixel an entry of a given palette: uint8, with up to 65,536 rows, and columns as an image's channels.
/// The result's palette has the same rows in the same order, used or not, and then a clear one if the image needs it.
/// It has alpha if the image has. Of the options, `max_iter` and `seed` play no part. A tie goes to the darker entry.
QuantizeResult apply_palette(const ImageView& image, const MatrixView& palette, const QuantizeOptions& options = {});

}  // namespace nearkit
