// The screens that suit a dataset, from the cheapest to the tightest. A pass starts on the cheapest, and steps down
// when that leaves too much for float64.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "search/costs.h"
#include "search/methods.h"

namespace nearkit::detail {

class Ladder {
 public:
  /// `k` sizes the blocks. `reused` says that there will be many passes, so that encoded rows are worth keeping.
  Ladder(Context& context, const Dataset& dataset, const Methods& methods, int64_t k, bool reused);

  [[nodiscard]] const Frame& frame() const { return frame_; }
  [[nodiscard]] int block_rows() const { return block_rows_; }
  [[nodiscard]] int64_t blocks() const { return ceil_div(dataset_.rows(), block_rows_); }
  [[nodiscard]] ScreenKind current() const { return rungs_[rung_].kind; }

  [[nodiscard]] const Costs& costs() const { return rungs_[rung_].costs; }

  /// Builds the first screen now, so that it has the first claim on memory.
  void prepare() { screen(); }

  /// Starts again from the cheapest screen, for a new kind of pass.
  void restart() { passes_ = rung_ = 0; }

  /// Calls `work` once for every block, with a screen that has these centers. Returns the sum of the efforts.
  using Work = std::function<Effort(Screen&, const Block&, int worker)>;
  Effort pass(const Matrix<double>& centers, const Groups& groups, const Work& work);

 private:
  struct Rung {
    ScreenKind kind;
    Costs costs;
    std::unique_ptr<Screen> screen{};
  };

  Screen& screen();
  [[nodiscard]] bool pays(const Effort& effort, int64_t group_size) const;

  Context& context_;
  const Dataset& dataset_;
  Frame frame_;
  bool reused_;
  std::vector<Rung> rungs_;
  size_t rung_ = 0;
  uint64_t passes_ = 0;
  int block_rows_;
};

}  // namespace nearkit::detail
