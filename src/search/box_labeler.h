// Labels rows that are sorted into boxes, by the filtering algorithm of Kanungo and others. On the way down the tree,
// each box drops the centers that can win none of its rows. Where one is left, the rows need not even be read.
#pragma once

#include "search/host/screen.h"
#include "search/run_labeler.h"

namespace nearkit::detail {

class BoxLabeler {
 public:
  BoxLabeler(Context& context, const Boxes& boxes);

  /// `labelled` is called for blocks that hold all the rows whose labels are new, each row in at most one.
  using Labelled = std::function<void(const Block&, int worker)>;
  WorkCounts relabel(const Matrix<double>& centers, const Labelled& labelled);

  /// In the order of the boxes.
  [[nodiscard]] const int32_t* labels() const { return labels_.data(); }

 private:
  template <int kCols>
  class Descent;

  struct Worker {
    Storage<int32_t> lists;
    std::optional<RunLabeler> runs;
  };

  Context& context_;
  const Boxes& boxes_;
  Storage<int32_t> labels_;
  std::vector<int32_t> owners_;  // For each leaf, the label of all its rows, or -1 if they may differ.
  PerWorker<Worker> workers_;
};

}  // namespace nearkit::detail
