#include "jobs/prepared/color_cells.h"

#include <cstring>
#include <numeric>

namespace nearkit::detail {
namespace {

/// The pixels that a cell collects. Their lists lie one cache line further apart, so that they do not share cache sets.
constexpr int kBatch = 256, kStride = kBatch + 16;

using Color = std::array<int, 3>;

uint32_t packed(uint32_t red, uint32_t green, uint32_t blue) { return red | green << 8 | blue << 16; }

int squared_distance(const Color& a, const Color& b) {
  return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) + (a[2] - b[2]) * (a[2] - b[2]);
}

/// Drops each label whose center is strictly farther than some other from every colour between `low` and `high`.
/// Those others are the nearest to the middle and to each corner.
void prune(const Vector<Color>& centers, const Color& low, const Color& high, Vector<int32_t>& labels) {
  const auto beat_from = [&](const Color& place) {
    std::pair<int, int32_t> nearest{INT32_MAX, 0};
    for (const int32_t label : labels) nearest = std::min(nearest, {squared_distance(place, centers[label]), label});
    const Color& rival = centers[nearest.second];
    std::erase_if(labels, [&](int32_t label) {
      // The difference of the two squared distances is linear, and so is least in a corner.
      const Color& center = centers[label];
      int least = 0;
      for (int c = 0; c < 3; ++c) {
        const int step = center[c] - rival[c];
        least += step * (center[c] + rival[c]) - 2 * std::max(step * low[c], step * high[c]);
      }
      return least > 0;
    });
  };
  beat_from({(low[0] + high[0]) / 2, (low[1] + high[1]) / 2, (low[2] + high[2]) / 2});
  for (const int red : {low[0], high[0]}) {
    for (const int green : {low[1], high[1]}) {
      for (const int blue : {low[2], high[2]}) beat_from({red, green, blue});
    }
  }
}

}  // namespace

ColorCells::ColorCells(Target target, const uint8_t* centers, int k)
    : argmin_(target, ElementType::uint8), colors_(kCells * k), labels_(kCells * k) {
  constexpr int kSide = 1 << kSideBits, kWidth = 256 / kSide;
  Vector<Color> colors(k);
  for (int i = 0; i < k; ++i) std::copy_n(centers + 3 * i, 3, colors[i].begin());
  Vector<int32_t> left;
  for (int cell = 0, count = 0; cell < kCells; first_[++cell] = count) {
    const Color low{cell / kSide / kSide * kWidth, cell / kSide % kSide * kWidth, cell % kSide * kWidth};
    left.resize(k);
    std::iota(left.begin(), left.end(), 0);
    prune(colors, low, {low[0] + kWidth - 1, low[1] + kWidth - 1, low[2] + kWidth - 1}, left);
    for (const int32_t label : left) {
      colors_[count] = packed(colors[label][0], colors[label][1], colors[label][2]);
      labels_[count++] = label;
    }
  }
}

void ColorCells::label(const MatrixView& rows, int32_t* labels, double* distances, Scratch& scratch) const {
  uint32_t* pixels = scratch.pixels.reserve(kCells * kStride);
  int32_t* places = scratch.rows.reserve(kCells * kStride);
  const auto flush = [&](size_t cell, uint32_t count) {
    const auto bytes = [](const uint32_t* colors, int64_t size) {
      return Array(colors, ElementType::uint8, {{4}, {size, 4}});
    };
    std::array<int32_t, kBatch> positions, squares;
    argmin_({bytes(pixels + cell * kStride, count), bytes(&colors_[first_[cell]], first_[cell + 1] - first_[cell]),
             std::span(positions).first(count), Array::vector(squares.data(), count)});
    const int32_t *place = places + cell * kStride, *candidates = &labels_[first_[cell]];
    for (size_t i = 0; i < count; ++i) labels[place[i]] = candidates[positions[i]];
    for (size_t i = 0; distances != nullptr && i < count; ++i) distances[place[i]] = squares[i];
  };

  std::array<uint32_t, kCells> waiting{};
  const auto sort = [&flush, &waiting, pixels, places](int32_t row, uint32_t color) {
    // The product has the top three bits of each channel side by side.
    static_assert(kSideBits == 3);
    const size_t cell = (color & 0xe0e0e0U) * (1U << 24 | 1U << 13 | 1U << 2) >> 23, slot = waiting[cell]++;
    pixels[cell * kStride + slot] = color;
    places[cell * kStride + slot] = row;
    if (slot == kBatch - 1) [[unlikely]]
      flush(cell, std::exchange(waiting[cell], 0));
  };
  const auto* first = static_cast<const uint8_t*>(rows.data());
  const int64_t count = rows.rows(), stride = rows.row_stride_bytes(), step = rows.col_stride_bytes();
  int32_t row = 0;
  // Before the last pixel, one more byte can be read.
  for (const int64_t end = step == 1 && stride > 0 ? count - 1 : 0; row < end; ++row) {
    uint32_t four = 0;
    std::memcpy(&four, first + row * stride, sizeof four);
    sort(row, four & 0xffffffU);
  }
  for (; row < count; ++row) {
    const uint8_t* pixel = first + row * stride;
    sort(row, packed(pixel[0], pixel[step], pixel[2 * step]));
  }
  for (int cell = 0; cell < kCells; ++cell) {
    if (waiting[cell] > 0) flush(cell, waiting[cell]);
  }
}

}  // namespace nearkit::detail
