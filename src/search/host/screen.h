// A screen computes fast approximate distances, and gives proven bounds on the true ones in the frame.
#pragma once

#include "search/frame.h"
#include "search/host/groups.h"

namespace nearkit::detail {

enum class ScreenKind {
  bytes,        // 8-bit dot products, with centers in the lanes.
  int16,        // 16-bit dot products, with rows in the lanes.
  floats,       // float32 dot products, with centers in the lanes.
  products,     // float32 dot products, with rows in the lanes.
  differences,  // float32 differences, with rows in the lanes. The tightest bounds.
  sparse,       // float32 dot products of sparse rows, with centers in the lanes.
};

constexpr bool has_rows_in_lanes(ScreenKind kind) {
  return kind == ScreenKind::int16 || kind == ScreenKind::products || kind == ScreenKind::differences;
}

/// Rows of up to this many columns always go in the lanes. Unlike kNarrowCols, it only chooses among methods.
constexpr int64_t kShortCols = 16;

/// A transposed tile of wider rows would not fit in cache.
constexpr int64_t kMaxTransposedCols = 8192;

/// The variant of the narrow kernels.
inline std::string_view narrow_variant(ScreenKind kind) {
  return kind == ScreenKind::products ? "products" : "differences";
}

/// For each listed row: the best center's position in its range, bounds on its distance, and a lower bound for all
/// the range's other centers. Each array has room for the list rounded up to kRowPadding.
struct Nearest {
  int32_t* position;
  float *upper, *lower, *second;

  [[nodiscard]] Nearest from(int64_t i) const { return {position + i, upper + i, lower + i, second + i}; }

  [[nodiscard]] kernels::BestCenters first(int64_t count) const {
    return {std::span(position, count), std::span(upper, count), std::span(lower, count), std::span(second, count)};
  }
};

/// One thread's room for a Nearest.
class NearestStorage {
 public:
  Nearest reserve(int64_t entries) {
    const int64_t room = round_up(entries, 1024) + kRowPadding;
    float* bounds = bounds_.reserve(3 * room);
    return {positions_.reserve(room), bounds, bounds + room, bounds + 2 * room};
  }

 private:
  Storage<int32_t> positions_;
  Storage<float> bounds_;
};

/// With rows in the lanes, finite values follow each center's bounds up to a multiple of kRowPadding.
struct LowerBounds {
  const float* values;
  int64_t row_stride, center_stride;
};

/// The work that a screen did and left. All but the first count pairs of a row and a center.
struct WorkCounts {
  int64_t rows = 0;
  int64_t scanned = 0;
  int64_t rescanned = 0;  // Scanned again, to list a row's candidates.
  int64_t confirmed = 0;  // Computed in float64 because the screen left a doubt.

  WorkCounts& operator+=(const WorkCounts& other) {
    return *this = {rows + other.rows, scanned + other.scanned, rescanned + other.rescanned,
                    confirmed + other.confirmed};
  }
};

class Screen {
 public:
  virtual ~Screen() = default;

  /// Packs the centers, which are points as the dataset's are. Both arguments must outlive their use.
  virtual void set_centers(const Matrix<double>& centers, const Groups& groups) = 0;

  /// Makes these rows of a block, in rising order, ready for the worker's next calls.
  virtual void load(const Block& block, Indices rows, int worker) = 0;

  virtual void nearest(Indices rows, CenterRange centers, const Nearest& out, int worker) = 0;

  /// A lower bound for every pair of a row and a center of the range. Valid until the worker's next call.
  virtual LowerBounds lower_bounds(Indices rows, CenterRange centers, int worker) = 0;

  /// A screen that can refine may also have a quick way to list the pairs of a whole block that may be within their
  /// row's limit. It gives `take` some at a time. False if it has none.
  using TakePairs = std::function<void(Indices rows, std::span<int32_t> positions)>;
  virtual bool mark(std::span<const float> /*limits*/, const TakePairs& /*take*/, int /*worker*/) { return false; }

  /// A coarse screen may have tighter bounds on the distance from each of these rows, in any order, to the center of
  /// its label, for much less than float64 would cost. False if it has none.
  virtual bool refine(Indices /*rows*/, Indices /*labels*/, float* /*lower*/, float* /*upper*/, int /*worker*/) {
    return false;
  }
};

}  // namespace nearkit::detail
