#include "jobs/prepared/color_cells.h"

#include <cstring>
#include <numeric>

#include "tree/box.h"

namespace nearkit::detail {
namespace {

/// The pixels that a cell collects. Their lists lie one cache line further apart, so that they do not share cache sets.
constexpr int kBatch = 256, kStride = kBatch + 16;

uint32_t packed(uint32_t red, uint32_t green, uint32_t blue) { return red | green << 8 | blue << 16; }

}  // namespace

ColorCells::ColorCells(Target target, const uint8_t* centers, int k)
    : argmin_(target, ElementType::uint8), colors_(kCells * k), labels_(kCells * k) {
  constexpr int kSide = 1 << kSideBits, kWidth = 256 / kSide;
  const Vector<double> places(centers, centers + 3 * k);
  const CenterFilter<3> filter{places.data()};
  for (int cell = 0; cell < kCells; ++cell) {
    Box<3> box;
    for (int c = 0; c < 3; ++c) {
      box.low[c] = (cell >> (2 - c) * kSideBits) % kSide * kWidth;
      box.high[c] = box.low[c] + kWidth - 1;
    }
    std::span left(&labels_[first_[cell]], k);
    std::iota(left.begin(), left.end(), 0);
    // A cell serves many frames, so the centers nearest to its corners get their turns as leaders too.
    for (int turn = -1; turn < Box<3>::kCorners; ++turn) {
      left = filter.rivals(box, filter.nearest(turn < 0 ? box.center() : box.corner(turn), left), left, left.data());
    }
    first_[cell + 1] = first_[cell];
    for (const int32_t label : left) {
      colors_[first_[cell + 1]++] = packed(centers[3 * label], centers[3 * label + 1], centers[3 * label + 2]);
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
