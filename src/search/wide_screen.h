// The screens with centers in the lanes.
#pragma once

#include "search/panels.h"
#include "search/screen.h"
#include "search/wide_rows.h"

namespace nearkit::detail {

class WideScreen final : public Screen {
 public:
  WideScreen(Context& context, const Dataset& dataset, const Frame& frame, ScreenKind kind, bool reused);

  void set_centers(const Matrix<double>& centers, const Groups& groups) override;
  void load(const Block& block, Picks rows, int worker) override {
    workers_[worker].block = rows_.load(block, rows, worker);
  }
  void nearest(Picks rows, int group, const Nearest& out, int worker) override;
  LowerBounds lower_bounds(Picks rows, int group, int worker) override;

 private:
  /// The kernels for one panel width.
  struct Schedule {
    Schedule(Target target, ElementType type, std::string_view variant);
    Kernel nearest, lower_bounds;
    Panels::Layout layout;
  };

  struct Worker {
    WideBlock block;
    Storage<int32_t> index;
    Storage<float> bounds;
    Panels::Scratch packing;
  };

  template <class... Outputs>
  void run(const Kernel& kernel, Picks rows, int group, Worker& worker, const Outputs&... outputs) const;

  Context& context_;
  const Frame& frame_;
  int64_t cols_;
  ElementType type_;
  WideRows rows_;
  Schedule full_, slim_;
  const Schedule* schedule_ = nullptr;
  Panels panels_;
  std::vector<PanelRun> runs_;  // One for each group.
  PerWorker<Worker> workers_;
};

}  // namespace nearkit::detail
