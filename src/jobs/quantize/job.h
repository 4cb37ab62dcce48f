// What the parts of quantize share.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "nearkit/quantize.h"
#include "runtime/context.h"

namespace nearkit::detail {

/// Red in the lowest byte, then green, blue and alpha. All colours under alpha 0 are kClear.
using Color = uint32_t;

constexpr Color kClear = 0, kOpaqueBlack = 0xff000000;

constexpr int channel_of(Color color, int channel) { return static_cast<int>(color >> (8 * channel) & 255); }
constexpr bool is_opaque(Color color) { return color >= kOpaqueBlack; }

/// The Context and the options of one call.
class QuantizeJob : public Context {
 public:
  explicit QuantizeJob(const QuantizeOptions& options) : Context(options.execution, "quantize"), options_(options) {}

  [[nodiscard]] const QuantizeOptions& options() const { return options_; }

 private:
  const QuantizeOptions& options_;
};

/// The colours of the pixels from `begin` on, counted line after line.
void read_colors(const ImageView& image, int64_t begin, std::span<Color> out);

/// The bits of a colour's channels, interleaved, so that a range of keys with one prefix is a box of colours.
/// An opaque colour has 3 channels, and any other 4.
uint32_t color_key(Color color);

/// An image's colours: kClear if it occurs, then the translucent and then the opaque ones, each by rising key.
struct DistinctColors {
  std::vector<Color> colors;
  std::vector<uint32_t> weights;  // The number of pixels.
  int64_t first_translucent = 0, first_opaque = 0;

  [[nodiscard]] int64_t size() const { return std::ssize(colors); }
  [[nodiscard]] bool has_clear() const { return first_translucent > 0; }
  [[nodiscard]] bool has_opaque() const { return first_opaque < size(); }
  [[nodiscard]] bool all_opaque() const { return first_opaque == 0; }
};

/// Also sets each pixel's element of `positions` to the place of its colour in the list.
DistinctColors find_distinct_colors(QuantizeJob& job, const ImageView& image, std::span<int32_t> positions);

}  // namespace nearkit::detail
