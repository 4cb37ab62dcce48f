#include "data/parts/stack.h"

#include "data/parts/device_views.h"
#include "kernels/pairs.h"

namespace nearkit::detail {

Stack::Stack(Context& context, std::span<const Dataset> datasets)
    : problems(datasets),
      run(round_up(std::ranges::max_element(problems, {}, &Dataset::rows)->rows(), kernels::kPanelCenters)),
      whole_(unchecked_dataset(
          context, dense_view(nullptr, problems[0].raw.type(), run * std::ssize(problems), problems[0].cols()),
          problems[0].metric)) {
  Storage<double> scratch;
  for (const Dataset& problem : problems) {
    whole_.range.include(problem.range);
    whole_.coordinate_bound = std::max(whole_.coordinate_bound, problem.coordinate_bound);
    if (!problem.weights.given()) continue;
    for (int64_t first = 0; first < problem.rows(); first += kMaxBlockRows) {
      const int64_t count = std::min<int64_t>(kMaxBlockRows, problem.rows() - first);
      const std::span some = problem.weights.gather(first, all_rows(count), scratch).first(count);
      weights_.insert(weights_.end(), some.begin(), some.end());
    }
    weights_.resize(round_up(std::ssize(weights_), run));
  }
  whole_.weights = Weights(context, weights_);
  if (!weights_.empty()) whole_.weights.scale_for({1, 0});  // Each problem keeps its own scale.
}

void Stack::write(Target target, const DeviceArray& room) const {
  const int64_t cols = whole_.cols(), row_bytes = cols * element_size(room.type());
  Storage<std::byte> staged;
  for (int64_t at = 0; const Dataset& problem : problems) {
    const MatrixView& view = problem.raw.view();
    const int64_t rows = view.rows();
    if (target.queue->holds(view.data())) {
      const Array own = room.view({{cols}, {run, cols}}, at);
      bring(target, view, own.part(1, 0, rows));
      if (rows < run) {
        bring(target, {view.data(), view.type(), run - rows, cols, 0, view.col_stride_bytes()},
              own.part(1, rows, run - rows));
      }
    } else {
      std::byte* own = staged.reserve(run * row_bytes);
      problem.raw.copy_to(0, rows, own);
      for (int64_t row = rows; row < run; ++row) std::copy_n(own, row_bytes, own + row * row_bytes);
      room.upload(own, run * cols, at);
    }
    at += run * cols;
  }
}

}  // namespace nearkit::detail
