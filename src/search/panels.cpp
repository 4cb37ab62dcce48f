#include "search/panels.h"

#include <cstring>

#include "search/screen.h"

namespace nearkit::detail {
namespace {

/// Lane `step` of an encoded center: one float, two int16 or four int8. Encoded bytes hold their value plus 128.
template <int kDepth>
uint32_t lane_bits(const std::byte* center, int64_t step) {
  if constexpr (kDepth == 2) {
    const auto half = [&](int i) { return (std::to_integer<uint32_t>(center[2 * step + i]) - 128) & 0xffffU; };
    return half(0) | half(1) << 16;
  }
  uint32_t bits = 0;
  std::memcpy(&bits, center + 4 * step, sizeof bits);
  return kDepth == 4 ? bits ^ 0x80808080U : bits;
}

template <int kDepth>
void interleave(const std::byte* centers, int64_t row_bytes, int64_t count, int64_t steps, int panel, uint32_t* out) {
  for (int64_t step = 0; step < steps; ++step, out += panel) {
    for (int64_t i = 0; i < count; ++i) out[i] = lane_bits<kDepth>(centers + i * row_bytes, step);
    std::fill(out + count, out + panel, 0);
  }
}

}  // namespace

void Panels::reset(Layout layout, int64_t count, int64_t cols, float slack, float norm_factor) {
  layout_ = layout;
  cols_ = cols;
  lanes_ = ceil_div(cols, layout.depth);
  slack_ = slack;
  norm_factor_ = norm_factor;
  const int64_t padded = round_up(count, layout.panel);
  values_.reserve(padded * lanes_);
  norms_.reserve(padded);
  steps_.reserve(padded);
  offsets_.reserve(padded);
  spreads_.resize(padded / layout.panel);
}

void Panels::pack(const Encoder& encoder, int64_t begin, Picks picks, int64_t panel, Scratch& scratch) {
  const auto [size, depth] = layout_;
  const bool bytes = depth > 1;
  const int64_t count = std::ssize(picks), at = panel * size;
  const int64_t row_bytes = Encoder::padded_cols(cols_) * (bytes ? 1 : 4);
  EncodedRows& encoded = scratch.encoded;
  encoded.reserve(count, row_bytes);
  if (bytes) {
    encoded.lengths.reserve(count);
    encoded.offsets.reserve(count);
    encoder.to_bytes(begin, picks, encoded, 0, scratch.encoder);
  } else {
    encoder.to_floats(begin, picks, reinterpret_cast<float*>(encoded.values.data()), encoded.norms.data(),
                      scratch.encoder);
  }
  const auto fill = depth == 1 ? interleave<1> : depth == 2 ? interleave<2> : interleave<4>;
  fill(encoded.values.data(), row_bytes, count, lanes_, size, &values_[at * lanes_]);

  // The kernel's error bound is itself rounded, and takes a row's length from its rounded norm.
  const float inflation = 1 + slack_ + 0x1p-18F;
  Spread spread;
  for (int64_t i = 0; i < size; ++i) {
    const bool quantized = i < count && bytes;
    norms_[at + i] = i < count ? encoded.norms[i] * norm_factor_ : kPaddingNorm;
    steps_[at + i] = quantized ? -2 * encoded.steps[i] : 0;
    offsets_[at + i] = quantized ? encoded.offsets[i] : 0;
    if (quantized)
      spread.include({encoded.lengths[i] * inflation, encoded.residuals[i] / encoded.steps[i] * inflation});
  }
  spreads_[panel] = spread;
}

PanelRun Panels::run(int64_t first_panel, int64_t panels) const {
  const int64_t size = layout_.panel, depth = layout_.depth, at = first_panel * size, step = size * depth;
  const ElementType type = depth == 1 ? ElementType::float32 : depth == 2 ? ElementType::int16 : ElementType::int8;
  Spread spread;
  for (int64_t i = 0; i < panels; ++i) spread.include(spreads_[first_panel + i]);
  return {Array(&values_[at * lanes_], type, {{step}, {lanes_, step}, {panels, lanes_ * step}}),
          Array::vector(&norms_[at], panels * size), Array::vector(&steps_[at], panels * size),
          Array::vector(&offsets_[at], panels * size), spread};
}

}  // namespace nearkit::detail
