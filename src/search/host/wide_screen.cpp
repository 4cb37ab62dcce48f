#include "search/host/wide_screen.h"

namespace nearkit::detail {
namespace {

std::string_view slim_variant(Target target, ElementType type) {
  return Kernel<kernels::NearestWide>::exists(target, type, "slim") ? "slim" : "";
}

}  // namespace

WideScreen::Schedule::Schedule(Target target, ElementType type, std::string_view variant)
    : nearest(target, type, variant), lower_bounds(target, type, variant), layout(Panels::Layout::of(nearest)) {}

WideScreen::WideScreen(Context& context, const Dataset& dataset, const Frame& frame, ScreenKind kind, bool reused)
    : context_(context),
      frame_(frame),
      row_count_(dataset.rows()),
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
  panels_.reset(schedule_->layout, k, cols_, frame_.slack(), 1 - frame_.slack());

  Encoder(context_.target(), frame_, Rows(centers), rows_.zero()).pack(context_, 0, k, groups.order(), panels_);

  // Encoding the centers once more pays only with several rows for each.
  constexpr int64_t kLeastRowsPerCenter = 8;
  fine_centers_.reset();
  if (type_ != ElementType::uint8 || row_count_ < kLeastRowsPerCenter * k) return;
  pair_bounds_.emplace(context_.target(), type_);
  fine_centers_.emplace(context_, frame_, Rows(centers));
  zero_.assign(rows_.zero().begin(), rows_.zero().end());
}

kernels::ListedRows WideScreen::listed(Indices rows, int worker) {
  auto [all, slots] = *workers_[worker].block;
  if (slots != nullptr) {
    int32_t* index = workers_[worker].index.reserve(round_up(std::ssize(rows), kMaxBlockRows));
    std::ranges::transform(rows, index, [slots = slots](int32_t row) { return slots[row]; });
    rows = {index, rows.size()};
  }
  all.index = rows;
  return all;
}

void WideScreen::nearest(Indices rows, CenterRange centers, const Nearest& out, int worker) {
  schedule_->nearest({listed(rows, worker), panels_.run(centers.first, centers.count), frame_.rounding(),
                      out.first(std::ssize(rows))});
}

LowerBounds WideScreen::lower_bounds(Indices rows, CenterRange centers, int worker) {
  const kernels::PanelRun run = panels_.run(centers.first, centers.count);
  const int64_t size = schedule_->layout.panel, stride = run.center_norms.cols();
  float* bounds = workers_[worker].bounds.reserve(std::ssize(rows) * stride);
  schedule_->lower_bounds({listed(rows, worker), run, frame_.rounding(),
                           Array(bounds, {{size}, {stride / size, size}, {std::ssize(rows), stride}})});
  return {bounds, stride, 1};
}

bool WideScreen::mark(std::span<const float> limits, const TakePairs& take, int worker) {
  if (!fine_centers_) return false;
  std::optional<MarkTile>& tile = workers_[worker].marks;
  if (!tile) tile.emplace(context_.target());
  const int64_t k = fine_centers_->count(), count = std::ssize(limits);
  if (tile->layout() != schedule_->layout || k > tile->most_centers()) return false;

  // The highest score whose lower bound is within the limit. Rounding to nearest never passes a float.
  const kernels::ListedRows rows = listed(all_rows(count), worker);
  const auto* norms = static_cast<const float*>(rows.row_norms.data);
  const std::span scores(workers_[worker].bounds.reserve(count), count);
  const double margin = frame_.margin(), share = 1 - frame_.slack();
  for (int64_t i = 0; i < count; ++i) {
    const double reach = (limits[i] + margin) * (1 + 0x1p-19);
    scores[i] = static_cast<float>(std::min(reach * reach - norms[i] * share, double{kPaddingNorm}));
  }
  std::array<int32_t, kMaxBlockRows> marked, positions;
  size_t size = 0;
  const auto flush = [&] {
    take(Indices(marked).first(size), std::span(positions).first(size));
    size = 0;
  };
  tile->for_each(rows, scores, panels_.run(0, k), k, [&](int row, int position) {
    marked[size] = row;
    positions[size] = position;
    if (++size == marked.size()) flush();
  });
  if (size > 0) flush();
  return true;
}

bool WideScreen::refine(Indices rows, Indices labels, float* lower, float* upper, int worker) {
  if (!fine_centers_) return false;
  (*pair_bounds_)({.rows = listed(rows, worker),
                   .zero = zero_,
                   .centers = fine_centers_->integers(0, fine_centers_->count()),
                   .center_steps = fine_centers_->steps(0, fine_centers_->count()),
                   .labels = labels,
                   .rounding = frame_.int16_rounding(),
                   .lower = std::span(lower, rows.size()),
                   .upper = std::span(upper, rows.size())});
  return true;
}

}  // namespace nearkit::detail
