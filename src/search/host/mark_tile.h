// Finds the few pairs of 8-bit rows and centers whose score is within the row's limit, and keeps no scores.
#pragma once

#include <bit>

#include "data/lists.h"
#include "kernels/panels.h"

namespace nearkit::detail {

/// One thread's.
class MarkTile {
 public:
  explicit MarkTile(Target target)
      : kernel_(target, ElementType::uint8), layout_(Panels::Layout::of(kernel_)), tile_(kernel_.parameter("tile")) {}

  [[nodiscard]] Panels::Layout layout() const { return layout_; }
  [[nodiscard]] int64_t most_centers() const { return int64_t{kernels::MarkWide::kMostPanels} * layout_.panel; }

  /// Calls visit(place in the list, position among the first `centers` of the run), row after row.
  void for_each(kernels::ListedRows rows, std::span<const float> limits, const kernels::PanelRun& run, int64_t centers,
                const auto& visit) {
    const Indices index(static_cast<const int32_t*>(rows.index.data), limits.size());
    for (int first = 0; first < std::ssize(index); first += kMostRows) {
      const int64_t count = std::min<int64_t>(kMostRows, std::ssize(index) - first), padded = round_up(count, tile_);
      const int panel = layout_.panel;
      uint32_t* marks = marks_.reserve(padded * panel);
      uint64_t* lanes = lanes_.reserve(padded);
      rows.index = index.subspan(first, count);
      // The slack is in the norms, and the margin plays no part in a score.
      kernel_({rows,
               run,
               {0.0F, 0.0F},
               limits.subspan(first, count),
               Array::matrix(marks, padded, panel),
               std::span(lanes, padded)});
      for (int row = 0; row < count; ++row) {
        for (uint64_t left = lanes[row]; left != 0; left &= left - 1) {
          const int lane = std::countr_zero(left);
          for (uint32_t bits = marks[row * panel + lane]; bits != 0; bits &= bits - 1) {
            const int position = std::countr_zero(bits) * panel + lane;
            if (position < centers) visit(first + row, position);
          }
        }
      }
    }
  }

 private:
  /// In one call of the kernel, so that their marks stay in the first cache.
  static constexpr int kMostRows = 96;

  Kernel<kernels::MarkWide> kernel_;
  Panels::Layout layout_;
  int tile_;
  Storage<uint32_t> marks_;
  Storage<uint64_t> lanes_;
};

}  // namespace nearkit::detail
