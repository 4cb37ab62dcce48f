#include "search/wide_screen.h"

#include "kernels/wide.h"

namespace nearkit::detail {
namespace {

/// Packing less than this many values is not worth a second thread.
constexpr int64_t kPackValues = 16384;

std::string_view slim_variant(Target target, ElementType type) {
  return Kernel::exists(table::nearest_wide, target, type, "slim") ? "slim" : "";
}

}  // namespace

WideScreen::Schedule::Schedule(Target target, ElementType type, std::string_view variant)
    : nearest(table::nearest_wide, target, type, variant),
      lower_bounds(table::lower_bounds_wide, target, type, variant),
      layout(Panels::Layout::of(nearest)) {}

WideScreen::WideScreen(Context& context, const Dataset& dataset, const Frame& frame, ScreenKind kind, bool reused)
    : context_(context),
      frame_(frame),
      cols_(dataset.cols()),
      type_(kind == ScreenKind::bytes ? ElementType::uint8 : ElementType::float32),
      rows_(context, dataset, frame, type_, reused),
      full_(context.target(), type_, ""),
      slim_(context.target(), type_, slim_variant(context.target(), type_)),
      workers_(context) {}

void WideScreen::set_centers(const Matrix<double>& centers, const Groups& groups) {
  // The slim kernel is a little slower, so it has to save a good share of the lanes.
  const int64_t k = centers.rows;
  schedule_ = 5 * round_up(k, slim_.layout.panel) < 4 * round_up(k, full_.layout.panel) ? &slim_ : &full_;
  const int64_t size = schedule_->layout.panel;
  panels_.reset(schedule_->layout, k, cols_, frame_.slack(), 1 - frame_.slack());

  const Rows rows(centers);
  const Encoder encoder(context_.target(), frame_, rows, rows_.zero());
  const auto task_rows = static_cast<int>(round_up(ceil_div(kPackValues, cols_), size));
  context_.for_blocks(k, task_rows, [&](const Block& block, int worker) {
    for (int64_t at = block.begin; at < block.begin + block.size; at += size) {
      panels_.pack(encoder, 0, groups.order().subspan(at, std::min(size, k - at)), at / size, workers_[worker].packing);
    }
  });

  runs_.clear();
  for (int group = 0; group < groups.count(); ++group) {
    runs_.push_back(panels_.run(group * groups.size() / size, ceil_div(std::ssize(groups.labels(group)), size)));
  }
}

template <class... Outputs>
void WideScreen::run(const Kernel& kernel, Picks rows, int group, Worker& worker, const Outputs&... outputs) const {
  const WideBlock& block = worker.block;
  if (block.slots != nullptr) {
    int32_t* index = worker.index.reserve(kMaxBlockRows);
    std::ranges::transform(rows, index, [&](int32_t row) { return block.slots[row]; });
    rows = {index, rows.size()};
  }
  const PanelRun& in = runs_[group];
  kernel(block.rows, rows, block.norms, block.steps, block.residuals, in.centers, in.norms, in.steps, in.offsets,
         in.spread.longest, in.spread.roughest, frame_.slack(), frame_.margin(), outputs...);
}

void WideScreen::nearest(Picks rows, int group, const Nearest& out, int worker) {
  const int64_t count = std::ssize(rows);
  run(schedule_->nearest, rows, group, workers_[worker], Array::vector(out.position, count),
      Array::vector(out.upper, count), Array::vector(out.lower, count), Array::vector(out.second, count));
}

LowerBounds WideScreen::lower_bounds(Picks rows, int group, int worker) {
  const int64_t size = schedule_->layout.panel, stride = runs_[group].norms.cols(), panels = stride / size;
  float* bounds = workers_[worker].bounds.reserve(std::ssize(rows) * stride);
  run(schedule_->lower_bounds, rows, group, workers_[worker],
      Array(bounds, {{size}, {panels, size}, {std::ssize(rows), stride}}));
  return {bounds, stride, 1};
}

}  // namespace nearkit::detail
