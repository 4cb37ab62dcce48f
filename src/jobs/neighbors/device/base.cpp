#include "jobs/neighbors/device/base.h"

#include <numeric>

#include "kernels/lists.h"
#include "search/pairs/screen.h"

namespace nearkit::detail {
namespace {

using enum ElementType;
using kernels::kPanelCenters;

/// Under dot, the base's coordinates stay below this power of two.
constexpr int kProductTop = 30;

/// What a row takes besides while its part is packed and searched: its length, its lists, and its share of the marks
/// and pairs of the fewest queries.
constexpr int64_t kWorkingRowBytes = 96;

DeviceFrame frame_for(Queue& queue, const Base& base) {
  if (base.metric() != Metric::dot) return {queue, base.frame};
  DeviceFrame frame(queue, base.frame.identity());
  frame.scale = product_scale(base.dataset, kProductTop, base.dataset.raw.type());
  return frame;
}

/// Steps of about the golden section visit every place once, and leave no long gap at any time.
DeviceArray spread_places(Target target, int64_t count) {
  auto step = static_cast<int32_t>(0.618 * static_cast<double>(count));
  while (std::gcd(step, count) != 1) ++step;
  DeviceArray places(*target.queue, int32, count);
  fill(target, places.all(), 0, step, 1, static_cast<int32_t>(count));
  return places;
}

/// The mask goes up as the marks of a single row, whose list of pairs is that of the allowed rows.
DeviceArray list_allowed(Target target, const Mask& mask, int64_t rows) {
  constexpr int32_t kSpan = 16;
  Queue& queue = *target.queue;
  std::vector<uint64_t> words(ceil_div(rows, kPanelCenters));
  for (int64_t row = 0; row < rows; ++row)
    words[row / kPanelCenters] |= uint64_t{mask.allows(row)} << row % kPanelCenters;
  const int64_t stretches = ceil_div(std::ssize(words), kSpan), blocks = ceil_div(stretches, kernels::kRunningBlock);
  const DeviceArray marks(queue, words), ends(queue, int64, blocks * kernels::kRunningBlock),
      zeros(queue, int32, mask.count());
  DeviceArray allowed(queue, int32, mask.count());
  const Array one_row = marks.matrix(marks.size(), 1);
  Kernel<kernels::CountMarks>(target, uint64)({one_row, kSpan, 1, ends.matrix(blocks, kernels::kRunningBlock)});
  Kernel<kernels::ListPairs>(
      target, uint64)({one_row, kSpan, ends.first(stretches), int64_t{0}, 1, 0, zeros.all(), allowed.all()});
  return allowed;
}

DeviceArray spread_order(Target target, const Mask& mask, int64_t rows) {
  DeviceArray places = spread_places(target, mask.count());
  if (mask.is_full()) return places;
  DeviceArray order(*target.queue, int32, mask.count());
  Kernel<kernels::Gather>(target, int32)({places.all(), list_allowed(target, mask, rows).all(), order.all()});
  return order;
}

}  // namespace

double product_scale(const Dataset& dataset, int top, ElementType type) {
  return std::ldexp(1.0, std::min(top - dataset.range.top(), type == float64 ? 560 : 126));
}

BasePlan::BasePlan(const Context& context, const Base& base, const Methods& methods, int64_t room)
    : bytes(base.metric() == Metric::dot || PairScreen::takes_bytes(base.cols(), base.rows(), methods)) {
  const int64_t floats = FramedCenters::float_bytes(base.cols()), packed = FramedCenters::packed_bytes(base.cols());
  const Footprint rows = DeviceMatrix::footprint(context, base.dataset.raw.view(), base.dataset.raw.type());
  const int64_t kept = rows.kept + (bytes ? packed : floats) + kBytes<int32_t>;
  const int64_t working = rows.scratch + (bytes ? floats : 0) + kWorkingRowBytes;
  const int64_t largest = std::min(context.gpu().device->info().largest_allocation, kMaxArrayBytes);
  const auto whole = [](int64_t count) {
    return std::max<int64_t>(count / CenterRun::kMultiple, 1) * CenterRun::kMultiple;
  };
  const int64_t padded = round_up(base.rows(), CenterRun::kMultiple);
  part_rows = std::min(padded, whole(largest / std::max({rows.widest, floats, packed})));
  resident = padded * kept + part_rows * working <= room / 4 * 3;
  if (!resident) part_rows = std::min(part_rows, whole(room / 2 / (kept + working)));
  const int64_t origins = base.cols() * kBytes<float, double, double>;
  peak_bytes = (resident ? padded : part_rows) * kept + part_rows * working + origins +
               2 * kernels::kRunningBlock * kBytes<int64_t>;
}

DeviceBase::DeviceBase(Context& context, const Base& base, const BasePlan& plan, const DeviceBase* kept)
    : base_(base),
      plan_(plan),
      kept_(kept),
      frame_(kept != nullptr ? kept->frame_ : frame_for(*context.gpu().queue, base)),
      parts_(ceil_div(base.rows(), plan.part_rows)) {}

float DeviceBase::center_norm() const {
  const double largest = base_.dataset.range.largest * frame_.scale;
  return static_cast<float>(std::max(largest * largest * static_cast<double>(base_.cols()), 1.0));
}

const BasePart& DeviceBase::load(Context& context, int64_t index, const Mask& mask) {
  if (parts_[index]) return *parts_[index];
  if (!plan_.resident) std::ranges::fill(parts_, nullptr);
  const Target target = context.gpu();
  const int64_t begin = index * plan_.part_rows, count = std::min(plan_.part_rows, base_.rows() - begin);
  BasePart& part = *(parts_[index] = std::make_unique<BasePart>());
  part.range = {begin, count};
  const Mask own = mask.part(begin, count);
  if (own.count() == 0) return part;

  const Rows& raw = base_.dataset.raw;
  part.rows = kept_ != nullptr ? kept_->part(index).rows
                               : part.own_rows.emplace(target, row_range(raw.view(), begin, count), raw.type()).rows;
  part.order = spread_order(target, own, count);
  Points points{part.rows, part.order.all()};
  const DeviceArray lengths = base_.metric() == Metric::cosine ? lengths_of(target, part.rows) : DeviceArray();
  if (lengths.size() > 0) points.lengths = lengths.all();
  part.centers = {*target.queue, own.count(), base_.cols(), plan_.bytes};
  part.centers.pack(target, frame_, points);
  if (plan_.bytes) part.centers.drop_floats();
  if (base_.metric() == Metric::dot) fill(target, part.centers.run().terms.shaped({{own.count()}}), center_norm());
  return part;
}

void DeviceBase::keep(Context& context) {
  for (int64_t index = 0; index < part_count(); ++index) {
    context.poll();
    load(context, index, Mask(base_.rows()));
    BasePart& part = *parts_[index];
    if (part.own_rows) part.own_rows->copy.keep();
    part.order.keep();
    part.centers.keep();
  }
  frame_.keep();
}

const DeviceBase* KeptBase::find(Context& context, const Base& base) {
  const std::lock_guard lock(mutex_);
  if (base_) return device_ == context.gpu().device ? base_.get() : nullptr;
  const BasePlan plan(context, base, Methods::from_environment(), device_room(context) / 3 * 2);
  if (!plan.resident) return nullptr;
  auto made = std::make_unique<DeviceBase>(context, base, plan);
  made->keep(context);
  device_ = context.gpu().device;
  return (base_ = std::move(made)).get();
}

}  // namespace nearkit::detail
