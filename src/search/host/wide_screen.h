// The screens with centers in the lanes.
#pragma once

#include "search/host/int16_rows.h"
#include "search/host/mark_tile.h"
#include "search/host/screen.h"
#include "search/host/wide_rows.h"

namespace nearkit::detail {

class WideScreen final : public Screen {
 public:
  WideScreen(Context& context, const Dataset& dataset, const Frame& frame, ScreenKind kind, bool reused);

  void set_centers(const Matrix<double>& centers, const Groups& groups) override;
  void load(const Block& block, Indices rows, int worker) override {
    workers_[worker].block = rows_.load(block, rows, worker);
  }
  void nearest(Indices rows, CenterRange centers, const Nearest& out, int worker) override;
  LowerBounds lower_bounds(Indices rows, CenterRange centers, int worker) override;
  bool mark(std::span<const float> limits, const TakePairs& take, int worker) override;
  bool refine(Indices rows, Indices labels, float* lower, float* upper, int worker) override;

 private:
  /// The kernels for one panel width.
  struct Schedule {
    Schedule(Target target, ElementType type, std::string_view variant);
    Kernel<kernels::NearestWide> nearest;
    Kernel<kernels::LowerBoundsWide> lower_bounds;
    Panels::Layout layout;
  };

  struct Worker {
    std::optional<WideBlock> block;
    Storage<int32_t> index;
    Storage<float> bounds;
    std::optional<MarkTile> marks;
  };

  kernels::ListedRows listed(Indices rows, int worker);

  Context& context_;
  const Frame& frame_;
  int64_t row_count_, cols_;
  ElementType type_;
  WideRows rows_;
  Schedule full_, slim_;
  const Schedule* schedule_ = nullptr;
  Panels panels_;
  std::optional<Kernel<kernels::PairBounds>> pair_bounds_;
  std::optional<Int16Rows> fine_centers_;  // By label.
  std::vector<int16_t> zero_;
  PerWorker<Worker> workers_;
};

}  // namespace nearkit::detail
