#include "jobs/neighbors/base.h"

#include <mutex>

namespace nearkit::detail {
namespace {

/// The base stays this much below the top of the frame.
constexpr double kHeadroom = 0x1p10;

Dataset with_headroom(Dataset dataset) {
  if (dataset.metric != Metric::cosine) dataset.coordinate_bound *= kHeadroom;
  return dataset;
}

}  // namespace

Base::Base(const Dataset& checked) : dataset(with_headroom(checked)), frame(dataset, checked.metric == Metric::l2) {}

int64_t PackedBase::row_bytes(Target target, int64_t cols, ElementType type) {
  return layout(target, type).center_bytes(cols) + kBytes<int32_t> + 1;
}

bool PackedBase::suits(Target target) const { return layout(target, type_) == panels_.layout(); }

void PackedBase::pack(Context& context, const Base& base, RowRange range, ElementType type) {
  range_ = range;
  count_ = range.count;
  fill(context, base, {}, type);
}

void PackedBase::pack(Context& context, const Base& base, const Mask& mask, int64_t begin, int64_t count,
                      ElementType type) {
  if (mask.is_full()) return pack(context, base, {begin, std::min(count, base.rows() - begin)}, type);
  range_ = {begin, mask.list(begin, std::min(base.rows(), begin + RowRange::kMaxRows), count, picks_) - begin};
  count_ = std::ssize(picks_);
  if (count_ > 0) fill(context, base, picks_, type);
}

void PackedBase::borrow(const Base& base, Panels::Layout saved, const std::byte* bytes) {
  range_ = {0, count_ = base.rows()};
  type_ = saved.depth == 1 ? ElementType::float32 : ElementType::uint8;
  panels_.borrow(saved, count_, base.cols(), bytes);
  measure_lengths(base);
}

void PackedBase::fill(Context& context, const Base& base, Indices picks, ElementType type) {
  type_ = type;
  on_device_ = {};
  panels_.reset(layout(context.kernel_target(), type), count_, cols(base), base.frame.slack(), base.norm_factor());
  Encoder(context.target(), base.frame, base.dataset.points, {}, cols(base))
      .pack(context, range_.begin, count_, picks, panels_);
  measure_lengths(base);
}

const DeviceArray* PackedBase::on_device(Queue& queue, int64_t room) const {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (const int64_t size = std::ssize(panels_.bytes()); on_device_.size() == 0 && size <= room) {
    DeviceArray copy(queue, ElementType::uint8, size);
    copy.upload(panels_.bytes().data(), size);
    copy.keep();
    on_device_ = std::move(copy);
  }
  return on_device_.size() > 0 && on_device_.all().memory->device == &queue.device() ? &on_device_ : nullptr;
}

void PackedBase::measure_lengths(const Base& base) {
  std::array<float, 15> sample{};
  for (int64_t i = 0; i < std::ssize(sample); ++i) {
    sample[i] = panels_.norms()[i * count_ / std::ssize(sample)] / base.norm_factor();
  }
  std::ranges::sort(sample);
  typical_length_ = std::max(std::sqrt(double{sample[sample.size() / 2]}), 1.0);
}

}  // namespace nearkit::detail
