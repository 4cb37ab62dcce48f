// The frame on a device, and centers in the forms that the marking kernels read.
#pragma once

#include "data/parts/chunks.h"
#include "kernels/pairs.h"
#include "search/frame.h"

namespace nearkit::detail {

/// Rows on their way into the frame.
struct Points {
  Array rows;
  std::optional<Array> index{};    // Only these, in this order.
  std::optional<Array> lengths{};  // Of all the rows, which are divided by them.

  [[nodiscard]] int64_t count() const { return index ? index->cols() : rows.rows(); }
};

/// Its copies share the origin.
class DeviceFrame {
 public:
  /// A stack has one for each problem. They differ only in their origins.
  DeviceFrame(Queue& queue, std::span<const Frame> frames);
  DeviceFrame(Queue& queue, const Frame& frame) : DeviceFrame(queue, std::span(&frame, 1)) {}

  /// Writes the points in float32, with zeros up to a multiple of kQuadCols columns.
  void apply(Target target, const Points& points, const Array& values) const;

  /// As DeviceArray::keep.
  void keep() const;

  [[nodiscard]] kernels::Rounding rounding() const { return {slack, margin}; }

  int32_t problems;
  double scale;
  float slack, margin, clamped_from;

 private:
  std::shared_ptr<std::array<DeviceArray, 2>> origins_;  // In float32 and in float64.
};

/// Consecutive centers in the frame. They have their floats, their bytes, or both.
struct CenterRun {
  /// Where a part may begin.
  static constexpr int64_t kMultiple = kDeviceAlignment / sizeof(float);

  int64_t count = 0;  // Of each problem.
  Array floats, bytes, terms, extremes;

  /// It has only the form that is marked.
  [[nodiscard]] CenterRun part(int64_t begin, int64_t size) const;
};

/// Room for so many centers of each problem.
class FramedCenters {
 public:
  FramedCenters() = default;
  FramedCenters(Queue& queue, int64_t most, int64_t cols, bool bytes, int64_t problems = 1);

  /// The bytes of one row or center, in each form.
  static int64_t float_bytes(int64_t cols) { return round_up(cols, kernels::kQuadCols) * kBytes<float>; }
  static int64_t packed_bytes(int64_t cols) {
    return round_up(cols, kernels::kSlabCols) + kernels::kPackedTerms * kBytes<float>;
  }

  /// Replaces the centers.
  void pack(Target target, const DeviceFrame& frame, const Points& points);
  [[nodiscard]] const CenterRun& run() const { return run_; }

  /// For centers that have their bytes, and will be neither refined nor replaced.
  void drop_floats() { floats_ = {}; }
  /// As DeviceArray::keep.
  void keep();

 private:
  int64_t cols_ = 0;
  DeviceArray floats_, bytes_, terms_, extremes_;
  CenterRun run_;
};

/// `rows` packed rows or centers of so many columns, as (word or byte, slab, group).
Array packed_view(const DeviceArray& bytes, ElementType type, int64_t rows, int64_t cols, int64_t group);

}  // namespace nearkit::detail
