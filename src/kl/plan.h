// What one call of kl_divergence computes, and how its rows are cut up.
#pragma once

#include <array>

#include "kl/operand.h"
#include "nearkit/kl.h"
#include "runtime/target.h"

namespace nearkit::detail {

/// Sums are grouped by these sizes, so changing one changes the last bits of a result. Threads do not enter.
struct KlSizes {
  int64_t tile_values = 1 << 15;  // Both inputs of a tile stay in the second cache between its passes.
  int64_t tile_rows = 8192;
  int64_t narrow_cols = 31;           // Up to here, rows go in the lanes.
  int64_t block_values = 1 << 26;     // Between two reports of progress.
  int64_t callback_values = 1 << 22;  // What a callback is asked for at a time.
  int64_t rows_to_share = 4;          // With fewer long rows than this for each thread, the threads share each row.
};

/// A device needs large calls to repay their transfers.
constexpr KlSizes kKlDeviceSizes{.tile_values = 1 << 20, .narrow_cols = 0};

/// A tile is several whole rows, or one row that is cut into pieces.
struct KlPlan {
  const KLOptions& options;
  Target target;
  KlSizes sizes;
  int64_t cols;
  double gradient_weight = 1;
  void* gradient = nullptr;
  ElementType gradient_type = ElementType::float32;

  /// What the forward and the reverse sum count for.
  std::array<double, 2> weights = options.symmetric                           ? std::array{0.5, 0.5}
                                  : options.direction == KLDirection::forward ? std::array{1.0, 0.0}
                                                                              : std::array{0.0, 1.0};
  int64_t piece_cols = round_up(ceil_div(cols, ceil_div(cols, sizes.tile_values)), 64);
  int64_t pieces = ceil_div(cols, piece_cols);
  int64_t tile_rows = std::clamp<int64_t>(sizes.tile_values / cols, 1, sizes.tile_rows);

  [[nodiscard]] Window piece(const Window& tile, int64_t index) const {
    return {tile.row, tile.rows, index * piece_cols, std::min(piece_cols, cols - index * piece_cols)};
  }
};

}  // namespace nearkit::detail
