// The screens that suit a dataset, from the cheapest to the tightest. A pass starts on the cheapest, and steps down
// when that leaves too much for float64.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "data/memory.h"
#include "search/host/screen_choice.h"
#include "search/methods.h"

namespace nearkit::detail {

class Cascade {
 public:
  /// `k` sizes the blocks. `reused` says that there will be many passes, so that encoded rows are worth keeping.
  Cascade(Context& context, const Dataset& dataset, const Methods& methods, int64_t k, bool reused);

  [[nodiscard]] const Frame& frame() const { return frame_; }
  [[nodiscard]] int block_rows() const { return block_rows_; }
  [[nodiscard]] int64_t blocks() const { return ceil_div(dataset_.rows(), block_rows_); }
  [[nodiscard]] ScreenKind current() const { return choice_.current(); }

  [[nodiscard]] const Costs& costs() const { return choice_.costs(); }

  /// The current screen, which is built and claims its memory when it is first asked for.
  Screen& screen();

  /// Starts again from the cheapest screen, for a new kind of pass.
  void restart() { choice_.restart(); }

  /// Calls `work` once for every block, with a screen that has these centers. Returns the sum of the counts.
  using Work = std::function<WorkCounts(Screen&, const Block&, int worker)>;
  WorkCounts pass(const Matrix<double>& centers, const Groups& groups, const Work& work);

 private:
  Context& context_;
  const Dataset& dataset_;
  Frame frame_;
  bool reused_;
  ScreenChoice choice_;
  std::map<ScreenKind, std::unique_ptr<Screen>> screens_;
  int block_rows_;
  OptionalClaim claim_{context_};
};

}  // namespace nearkit::detail
