// The kernels of image quantization. They take whole tiles of points, as (row, col).
#pragma once

#include "kernels/kernel.h"
#include "runtime/storage.h"

namespace nearkit::detail::kernels {

struct ColorPoints {
  static constexpr auto& kRows = table::color_points;
  In<uint32_t, 1> colors;
  In<double, 1> light;
  Out<float, 2> points;
};

struct NearestColor {
  static constexpr auto& kRows = table::nearest_color;
  In<float, 2> points;
  In<double, 2> centers;
  In<int32_t, 1> candidates;
  Out<int32_t, 1> labels;
  Out<double, 1> distances;
};

struct ColorSums {
  static constexpr auto& kRows = table::color_sums;
  In<float, 2> points;
  In<uint32_t, 1> weights;
  In<int32_t, 1> labels;
  Scalar<int32_t> label_count;
  Out<int64_t, 2> sums;
};

struct PackedPalette {
  In<int64_t, 1> palette;
  In<int16_t, 2> weights;
  In<int32_t, 1> norms;
  Scalar<int32_t> first_opaque;
};

struct DiffuseErrors {
  static constexpr auto& kRows = table::diffuse_errors;
  In<int64_t, 2> points;
  In<int16_t, 3> errors;
  Scalar<int32_t> step;
  PackedPalette palette;
  Scalar<int32_t> clear, strongest, slope, least, limit;
  Out<int32_t, 1> chosen;
  Out<int16_t, 1> error0, error1, error2, error3;
};

using FixedPoint = std::array<int16_t, 4>;

/// A palette as diffuse_errors reads it: whole panels of one kind of entry, each filled up with repeats.
class DiffusionPalette {
 public:
  DiffusionPalette() = default;
  DiffusionPalette(std::span<const FixedPoint> entries, int64_t first_opaque) {
    add(entries, 0, first_opaque);
    first_opaque_ = static_cast<int32_t>(points_.size());
    add(entries, first_opaque, std::ssize(entries));
  }

  [[nodiscard]] PackedPalette packed() const {
    return {points_, Array::matrix(weights_.data(), std::ssize(points_), 4), norms_, first_opaque_};
  }

  /// The entry at a position that the kernel chose.
  [[nodiscard]] int32_t entry(int32_t position) const { return entries_[position]; }

 private:
  static constexpr int kPanel = 32;

  void add(std::span<const FixedPoint> entries, int64_t begin, int64_t end) {
    for (int64_t i = 0; i < round_up(end - begin, kPanel); ++i) {
      const FixedPoint& point = entries[entries_.emplace_back(std::min(begin + i, end - 1))];
      points_.push_back(std::bit_cast<int64_t>(point));
      norms_.push_back(static_cast<int32_t>(i % kPanel));
      for (const int16_t value : point) {
        weights_.push_back(static_cast<int16_t>(-16 * value));
        norms_.back() += kPanel * value * value;
      }
    }
  }

  std::vector<int64_t> points_;
  std::vector<int16_t> weights_;
  std::vector<int32_t> norms_, entries_;
  int32_t first_opaque_ = 0;
};

}  // namespace nearkit::detail::kernels
