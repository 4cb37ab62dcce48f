#include "kernels/panels.h"

#include <cstring>

namespace nearkit::detail {

namespace {

/// The same as kPaddingNorm, for the differences form.
constexpr float kPaddingCoordinate = 0x1p62F;

/// Writes lane_of(center, step) for `count` centers, and zeros for the rest of the panel.
template <class Lane, class LaneOf>
void interleave(int64_t count, int64_t steps, int64_t panel, Lane* out, const LaneOf& lane_of) {
  for (int64_t step = 0; step < steps; ++step, out += panel) {
    for (int64_t i = 0; i < count; ++i) out[i] = lane_of(i, step);
    std::fill(out + count, out + panel, 0);
  }
}

}  // namespace

NarrowCenters::NarrowCenters(Target host, const Array& centers, const kernels::Centering& centering, float slack,
                             bool products, int64_t panel)
    : cols_(centers.cols()),
      panel_(panel),
      values_(round_up(centers.rows(), panel) * cols_),
      norms_(round_up(centers.rows(), panel), kPaddingNorm) {
  const int64_t k = centers.rows();
  const std::span norms = std::span(norms_).first(k);
  Kernel<kernels::CenterRows>(host, ElementType::float64)(
      {.rows = centers, .centering = centering, .values = Array::matrix(values_.data(), k, cols_), .norms = norms});
  for (float& norm : norms) norm *= 1 - slack;
  if (products) {
    for (float& value : values_) value *= -2;
  } else {
    for (int64_t i = k; i < std::ssize(norms_); ++i) values_[i * cols_] = kPaddingCoordinate;
  }
}

kernels::NarrowRun NarrowCenters::run(int64_t first, int64_t count) const {
  const int64_t padded = round_up(count, panel_);
  return {Array::matrix(&values_[first * cols_], padded, cols_), Array::vector(&norms_[first], padded)};
}

kernels::ListedRows EncodedRows::listed(ElementType type, int64_t cols, int64_t first, int64_t count,
                                        std::span<const int32_t> index) const {
  const int64_t padded = padded_cols(cols);
  return {Array(&values[first * padded * element_size(type)], type, {{padded}, {count, padded}}), index,
          Array::vector(&norms[first], count), Array::vector(&steps[first], count),
          Array::vector(&residuals[first], count)};
}

int64_t Panels::bytes(Layout layout, int64_t count, int64_t cols) {
  return ceil_div(count, layout.panel) * (layout.panel * layout.center_bytes(cols) + kBytes<Largest>);
}

void Panels::reset(Layout layout, int64_t count, int64_t cols, float slack, float norm_factor) {
  slack_ = slack;
  norm_factor_ = norm_factor;
  borrow(layout, count, cols, own_.reserve(bytes(layout, count, cols)));
}

void Panels::borrow(Layout layout, int64_t count, int64_t cols, const std::byte* copy) {
  layout_ = layout;
  cols_ = cols;
  lanes_ = layout.lanes(cols);
  bytes_ = {copy, static_cast<size_t>(bytes(layout, count, cols))};
  const int64_t padded = round_up(count, layout.panel);
  values_ = reinterpret_cast<uint32_t*>(const_cast<std::byte*>(copy));
  norms_ = reinterpret_cast<float*>(values_ + padded * lanes_);
  steps_ = norms_ + padded;
  offsets_ = reinterpret_cast<int32_t*>(steps_ + padded);
  largest_ = reinterpret_cast<Largest*>(offsets_ + padded);
}

void Panels::pack(const EncodedRows& encoded, int64_t count, int64_t panel) {
  const int size = layout_.panel, depth = layout_.depth;
  const int64_t at = panel * size, stride = EncodedRows::padded_cols(cols_) * (depth > 1 ? 1 : 4);
  const std::byte* values = encoded.values.data();
  // Encoded bytes hold their value plus 128.
  if (depth == 2) {
    interleave(count, lanes_, size, &values_[at * lanes_], [=](int64_t center, int64_t step) {
      const auto half = [&](int i) {
        return (std::to_integer<uint32_t>(values[center * stride + 2 * step + i]) - 128) & 0xffffU;
      };
      return half(0) | half(1) << 16;
    });
  } else {
    interleave(count, lanes_, size, &values_[at * lanes_],
               [=, signs = depth == 4 ? 0x80808080U : 0U](int64_t center, int64_t step) {
                 uint32_t bits = 0;
                 std::memcpy(&bits, values + center * stride + 4 * step, sizeof bits);
                 return bits ^ signs;
               });
  }

  // The kernel's error bound is itself rounded, and takes a row's length from its rounded norm.
  const float inflation = 1 + slack_ + 0x1p-18F;
  Largest& largest = largest_[panel] = {};
  for (int64_t i = 0; i < size; ++i) {
    const bool quantized = i < count && depth > 1;
    norms_[at + i] = i < count ? encoded.norms[i] * norm_factor_ : kPaddingNorm;
    steps_[at + i] = quantized ? -2 * encoded.steps[i] : 0;
    offsets_[at + i] = quantized ? encoded.offsets[i] : 0;
    if (!quantized) continue;
    largest.norm = std::max(largest.norm, encoded.lengths[i] * inflation);
    largest.residual = std::max(largest.residual, encoded.residuals[i] / encoded.steps[i] * inflation);
  }
}

kernels::PanelRun Panels::run(int64_t first, int64_t count) const {
  const int64_t size = layout_.panel, depth = layout_.depth, panels = ceil_div(count, size), step = size * depth;
  const ElementType type = depth == 1 ? ElementType::float32 : depth == 2 ? ElementType::int16 : ElementType::int8;
  Largest all;
  for (const Largest& one : std::span(largest_ + first / size, panels)) {
    all = {std::max(all.norm, one.norm), std::max(all.residual, one.residual)};
  }
  return {Array(&values_[first * lanes_], type, {{step}, {lanes_, step}, {panels, lanes_ * step}}),
          Array::vector(&norms_[first], panels * size),
          Array::vector(&steps_[first], panels * size),
          Array::vector(&offsets_[first], panels * size),
          all.norm,
          all.residual};
}

Array pack_float64_panels(const Array& rows, int64_t panel, Storage<double>& room) {
  const int64_t cols = rows.cols(), stride = rows.dims[1].stride, panels = ceil_div(rows.rows(), panel);
  room.reserve(panels * panel * cols);
  for (int64_t first = 0; first < rows.rows(); first += panel) {
    const double* values = static_cast<const double*>(rows.data) + first * stride;
    interleave(std::min(panel, rows.rows() - first), cols, panel, &room[first * cols],
               [=](int64_t i, int64_t col) { return values[i * stride + col]; });
  }
  return {room.data(), {{panel}, {cols, panel}, {panels, cols * panel}}};
}

}  // namespace nearkit::detail
