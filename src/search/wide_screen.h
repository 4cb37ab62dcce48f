// The screens with centers in the lanes.
#pragma once

#include "search/screen.h"
#include "search/wide_rows.h"

namespace nearkit::detail {

/// An 8-bit dot product over more columns could overflow int32.
constexpr int64_t kMaxByteCols = 32768;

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
    int panel, depth;
  };

  /// The longest center and the largest residual among some centers, each in its own steps.
  struct Spread {
    float longest = 0, roughest = 0;

    void include(const Spread& other) {
      longest = std::max(longest, other.longest);
      roughest = std::max(roughest, other.roughest);
    }
  };

  struct Worker {
    WideBlock block;
    Storage<int32_t> index;
    Storage<float> bounds;
    Encoder::Scratch scratch;
    EncodedRows centers;
  };

  void pack_panel(const Encoder& encoder, Picks labels, int64_t panel, Worker& worker);
  [[nodiscard]] int64_t panels_of(int group) const;
  template <class... Outputs>
  void run(const Kernel& kernel, Picks rows, int group, Worker& worker, const Outputs&... outputs) const;

  Context& context_;
  const Frame& frame_;
  int64_t cols_;
  ElementType type_;
  WideRows rows_;
  Schedule full_, slim_;
  const Schedule* schedule_ = nullptr;
  const Groups* groups_ = nullptr;
  int64_t steps_;  // A panel is steps_ x panel lanes of 32 bits.
  Storage<uint32_t> panels_;
  Storage<float> norms_, center_steps_;
  Storage<int32_t> offsets_;
  std::vector<Spread> panel_spreads_, group_spreads_;
  PerWorker<Worker> workers_;
};

}  // namespace nearkit::detail
