#include "search/wide_screen.h"

#include <cstring>

#include "kernels/wide.h"

namespace nearkit::detail {
namespace {

/// Packing less than this many values is not worth a second thread.
constexpr int64_t kPackValues = 16384;

std::string_view slim_variant(Target target, ElementType type) {
  return Kernel::exists(table::nearest_wide, target, type, "slim") ? "slim" : "";
}

/// Lane `step` of an encoded center: one float, two int16 or four int8. Encoded bytes hold their value plus 128.
template <int kDepth>
uint32_t lane_bits(const std::byte* center, int64_t step) {
  if constexpr (kDepth == 2) {
    const auto half = [&](int i) { return (std::to_integer<uint32_t>(center[2 * step + i]) - 128) & 0xffffU; };
    return half(0) | half(1) << 16;
  }
  uint32_t bits = 0;
  std::memcpy(&bits, center + 4 * step, sizeof bits);
  return kDepth == 4 ? bits ^ 0x80808080U : bits;
}

template <int kDepth>
void interleave(const std::byte* centers, int64_t row_bytes, int64_t count, int64_t steps, int panel, uint32_t* out) {
  for (int64_t step = 0; step < steps; ++step, out += panel) {
    for (int64_t i = 0; i < count; ++i) out[i] = lane_bits<kDepth>(centers + i * row_bytes, step);
    std::fill(out + count, out + panel, 0);
  }
}

}  // namespace

WideScreen::Schedule::Schedule(Target target, ElementType type, std::string_view variant)
    : nearest(table::nearest_wide, target, type, variant),
      lower_bounds(table::lower_bounds_wide, target, type, variant),
      panel(nearest.parameter("panel")),
      depth(nearest.parameter("depth")) {}

WideScreen::WideScreen(Context& context, const Dataset& dataset, const Frame& frame, ScreenKind kind, bool reused)
    : context_(context),
      frame_(frame),
      cols_(dataset.cols()),
      type_(kind == ScreenKind::bytes ? ElementType::uint8 : ElementType::float32),
      rows_(context, dataset, frame, type_, reused),
      full_(context.target(), type_, ""),
      slim_(context.target(), type_, slim_variant(context.target(), type_)),
      steps_(ceil_div(cols_, full_.depth)),
      workers_(context) {}

void WideScreen::pack_panel(const Encoder& encoder, Picks labels, int64_t panel, Worker& worker) {
  const int size = schedule_->panel;
  const int64_t count = std::ssize(labels), at = panel * size;
  const int64_t row_bytes = Encoder::padded_cols(cols_) * element_size(type_);
  EncodedRows& encoded = worker.centers;
  encoded.reserve(count, row_bytes);
  if (type_ == ElementType::uint8) {
    encoded.lengths.reserve(count);
    encoded.offsets.reserve(count);
    encoder.to_bytes(0, labels, encoded, 0, worker.scratch);
  } else {
    encoder.to_floats(0, labels, reinterpret_cast<float*>(encoded.values.data()), encoded.norms.data(), worker.scratch);
  }
  const auto pack = schedule_->depth == 1 ? interleave<1> : schedule_->depth == 2 ? interleave<2> : interleave<4>;
  pack(encoded.values.data(), row_bytes, count, steps_, size, &panels_[at * steps_]);

  // The kernel's error bound is itself rounded, and takes a row's length from its rounded norm.
  const float inflation = 1 + frame_.slack() + 0x1p-18F;
  Spread spread;
  for (int64_t i = 0; i < size; ++i) {
    const bool quantized = i < count && type_ == ElementType::uint8;
    norms_[at + i] = i < count ? encoded.norms[i] * (1 - frame_.slack()) : kPaddingNorm;
    center_steps_[at + i] = quantized ? -2 * encoded.steps[i] : 0;
    offsets_[at + i] = quantized ? encoded.offsets[i] : 0;
    if (quantized)
      spread.include({encoded.lengths[i] * inflation, encoded.residuals[i] / encoded.steps[i] * inflation});
  }
  panel_spreads_[panel] = spread;
}

void WideScreen::set_centers(const Matrix<double>& centers, const Groups& groups) {
  groups_ = &groups;
  // The slim kernel is a little slower, so it has to save a good share of the lanes.
  const int64_t k = centers.rows;
  schedule_ = 5 * round_up(k, slim_.panel) < 4 * round_up(k, full_.panel) ? &slim_ : &full_;
  const int64_t size = schedule_->panel, padded = round_up(k, size);
  panels_.reserve(padded * steps_);
  norms_.reserve(padded);
  center_steps_.reserve(padded);
  offsets_.reserve(padded);
  panel_spreads_.resize(padded / size);

  const Rows rows(centers);
  const Encoder encoder(context_.target(), frame_, rows, rows_.zero());
  const auto task_rows = static_cast<int>(round_up(ceil_div(kPackValues, cols_), size));
  context_.for_blocks(k, task_rows, [&](const Block& block, int worker) {
    for (int64_t at = block.begin; at < block.begin + block.size; at += size) {
      pack_panel(encoder, groups.order().subspan(at, std::min(size, k - at)), at / size, workers_[worker]);
    }
  });

  group_spreads_.assign(groups.count(), {});
  for (int64_t at = 0; at < k; at += size) group_spreads_[at / groups.size()].include(panel_spreads_[at / size]);
}

int64_t WideScreen::panels_of(int group) const {
  return ceil_div(std::ssize(groups_->labels(group)), schedule_->panel);
}

template <class... Outputs>
void WideScreen::run(const Kernel& kernel, Picks rows, int group, Worker& worker, const Outputs&... outputs) const {
  const WideBlock& block = worker.block;
  if (block.slots != nullptr) {
    int32_t* index = worker.index.reserve(kMaxBlockRows);
    std::ranges::transform(rows, index, [&](int32_t row) { return block.slots[row]; });
    rows = {index, rows.size()};
  }
  const int64_t at = group * groups_->size(), panels = panels_of(group), count = panels * schedule_->panel;
  const int64_t depth = schedule_->depth, step = schedule_->panel * depth;
  const ElementType packed = depth == 1 ? ElementType::float32 : depth == 2 ? ElementType::int16 : ElementType::int8;
  kernel(block.rows, rows, block.norms, block.steps, block.residuals,
         Array(&panels_[at * steps_], packed, {{step}, {steps_, step}, {panels, steps_ * step}}),
         Array::vector(&norms_[at], count), Array::vector(&center_steps_[at], count),
         Array::vector(&offsets_[at], count), group_spreads_[group].longest, group_spreads_[group].roughest,
         frame_.slack(), frame_.margin(), outputs...);
}

void WideScreen::nearest(Picks rows, int group, const Nearest& out, int worker) {
  const int64_t count = std::ssize(rows);
  run(schedule_->nearest, rows, group, workers_[worker], Array::vector(out.position, count),
      Array::vector(out.upper, count), Array::vector(out.lower, count), Array::vector(out.second, count));
}

LowerBounds WideScreen::lower_bounds(Picks rows, int group, int worker) {
  const int64_t size = schedule_->panel, panels = panels_of(group), stride = panels * size;
  float* bounds = workers_[worker].bounds.reserve(std::ssize(rows) * stride);
  run(schedule_->lower_bounds, rows, group, workers_[worker],
      Array(bounds, {{size}, {panels, size}, {std::ssize(rows), stride}}));
  return {bounds, stride, 1};
}

}  // namespace nearkit::detail
