#include "jobs/neighbors/base.h"

namespace nearkit::detail {
namespace {

/// The base stays this much below the top of the frame.
constexpr double kHeadroom = 0x1p10;

Dataset with_headroom(Dataset dataset) {
  if (dataset.metric != Metric::cosine) dataset.coordinate_bound *= kHeadroom;
  return dataset;
}

Panels::Layout layout_of(Target target, ElementType type) {
  return Panels::Layout::of(Kernel<kernels::ScoresWide>(target, type));
}

}  // namespace

Base::Base(const Dataset& checked) : dataset(with_headroom(checked)), frame(dataset, checked.metric == Metric::l2) {}

int64_t PackedBase::row_bytes(Target target, int64_t cols, ElementType type) {
  return layout_of(target, type).center_bytes(cols) + 1;
}

bool PackedBase::suits(Target target) const { return layout_of(target, type_) == panels_.layout(); }

void PackedBase::pack(Context& context, const Base& base, RowRange range, ElementType type) {
  range_ = range;
  type_ = type;
  const Panels::Layout layout = layout_of(context.kernel_target(), type);
  panels_.reset(layout, range.count, base.cols(), base.frame.slack(), base.norm_factor());

  Encoder(context.target(), base.frame, base.dataset.points).pack(context, range.begin, range.count, {}, panels_);

  std::array<float, 15> sample{};
  for (int64_t i = 0; i < std::ssize(sample); ++i) {
    sample[i] = panels_.norms()[i * range.count / std::ssize(sample)] / base.norm_factor();
  }
  std::ranges::sort(sample);
  typical_length_ = std::max(std::sqrt(double{sample[sample.size() / 2]}), 1.0);
}

}  // namespace nearkit::detail
