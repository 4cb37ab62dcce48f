// A screen computes fast approximate distances, and gives proven bounds on the true ones in the frame.
#pragma once

#include "search/frame.h"
#include "search/groups.h"

namespace nearkit::detail {

enum class ScreenKind {
  bytes,        // 8-bit dot products, with centers in the lanes.
  floats,       // float32 dot products, with centers in the lanes.
  products,     // float32 dot products, with rows in the lanes.
  differences,  // float32 differences, with rows in the lanes. The tightest bounds.
};

/// For each listed row: the best center's position in its group, bounds on its distance, and a lower bound for all
/// the group's other centers. Each array has room for the list rounded up to kRowPadding.
struct Nearest {
  int32_t* position;
  float *upper, *lower, *second;

  [[nodiscard]] Nearest from(int64_t i) const { return {position + i, upper + i, lower + i, second + i}; }
};

struct LowerBounds {
  const float* values;
  int64_t row_stride, center_stride;
};

/// The work that a screen did and left. All but the first count pairs of a row and a center.
struct Effort {
  int64_t rows = 0;
  int64_t scanned = 0;
  int64_t rescanned = 0;  // Scanned again, to list a row's candidates.
  int64_t confirmed = 0;  // Computed in float64 because the screen left a doubt.

  Effort& operator+=(const Effort& other) {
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
  virtual void load(const Block& block, Picks rows, int worker) = 0;

  virtual void nearest(Picks rows, int group, const Nearest& out, int worker) = 0;

  /// A lower bound for every pair of a row and a center of the group. Valid until the worker's next call.
  virtual LowerBounds lower_bounds(Picks rows, int group, int worker) = 0;
};

/// Scores that no center can beat, for the lanes that fill up a panel.
constexpr float kPaddingNorm = 1e38F, kPaddingCoordinate = 0x1p62F;

}  // namespace nearkit::detail
