#include "neighbors/base.h"

#include "kernels/wide.h"

namespace nearkit::detail {
namespace {

/// The base stays this much below the top of the frame.
constexpr double kHeadroom = 0x1p10;

/// The values that one thread packs at a time.
constexpr int64_t kPackValues = 32768;

Dataset with_headroom(Dataset dataset) {
  if (dataset.metric != Metric::cosine) dataset.reach *= kHeadroom;
  return dataset;
}

Panels::Layout layout_of(Target target, ElementType type) {
  return Panels::Layout::of(Kernel(table::scores_wide, target, type));
}

}  // namespace

Base::Base(const Dataset& checked) : dataset(with_headroom(checked)), frame(dataset) {}

int64_t Slab::row_bytes(Target target, int64_t cols, ElementType type) {
  return layout_of(target, type).center_bytes(cols) + 1;
}

bool Slab::suits(Target target) const { return layout_of(target, type_) == panels_.layout(); }

void Slab::pack(Context& context, const Base& base, Stretch stretch, ElementType type) {
  stretch_ = stretch;
  type_ = type;
  const Panels::Layout layout = layout_of(context.kernel_target(), type);
  panels_.reset(layout, stretch.count, base.cols(), base.frame.slack(), base.norm_factor());

  const std::vector<int32_t> zero(Encoder::padded_cols(base.cols()), 128);
  const Encoder encoder(context.target(), base.frame, base.dataset.points, zero);
  PerWorker<Panels::Scratch> scratch(context);
  const int64_t size = layout.panel;
  const auto task_rows = static_cast<int>(round_up(ceil_div(kPackValues, base.cols()), size));
  context.for_blocks(stretch.count, task_rows, [&](const Block& block, int worker) {
    for (int64_t at = block.begin; at < block.begin + block.size; at += size) {
      panels_.pack(encoder, stretch.begin + at, all_rows(std::min(size, stretch.count - at)), at / size,
                   scratch[worker]);
    }
  });

  std::array<float, 15> sample{};
  for (int64_t i = 0; i < std::ssize(sample); ++i) {
    const int64_t row = i * stretch.count / std::ssize(sample);
    sample[i] = static_cast<const float*>(panels_.run(row / size, 1).norms.data)[row % size] / base.norm_factor();
  }
  std::ranges::sort(sample);
  typical_length_ = std::max(std::sqrt(double{sample[sample.size() / 2]}), 1.0);
}

}  // namespace nearkit::detail
