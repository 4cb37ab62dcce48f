#include "jobs/kl/tiles.h"

#include <algorithm>
#include <limits>

namespace nearkit::detail {
namespace {

/// A scale may have underflowed, which does not make an infinite sum finite, nor an overflowed negative one count.
double scaled(double sum, double scale) {
  if (std::isnan(scale)) return scale;
  return sum == HUGE_VAL ? sum : scale == 0 && sum < 0 ? 0 : sum * scale;
}

/// Several chains side by side, so that it vectorises.
KlTotals totals_of(const double* values, int64_t count) {
  constexpr int kChains = 8;
  std::array<double, kChains> sums{}, least, most;
  least.fill(HUGE_VAL);
  most.fill(-HUGE_VAL);
  int64_t i = 0;
  for (; i + kChains <= count; i += kChains) {
    for (int j = 0; j < kChains; ++j) sums[j] += values[i + j];
    for (int j = 0; j < kChains; ++j) least[j] = least[j] < values[i + j] ? least[j] : values[i + j];
    for (int j = 0; j < kChains; ++j) most[j] = most[j] > values[i + j] ? most[j] : values[i + j];
  }
  KlTotals totals;
  for (int j = 0; j < kChains; ++j) totals.include({sums[j], least[j], most[j]});
  for (; i < count; ++i) totals.include({values[i], values[i], values[i]});
  return totals;
}

}  // namespace

int64_t KlTiles::bytes(const KlPlan& plan, int64_t rows) {
  const int64_t copies = plan.gradient == nullptr ? 2 : 3;
  return (kFields * slots(plan, rows) + copies * rows * std::min(plan.cols, plan.piece_cols)) * int64_t{sizeof(double)};
}

KlTotals KlTiles::run(const Task& task, ElementType type) {
  task_ = &task;
  type_ = type;
  slots_ = slots(task.plan, task.tile.rows);
  fields_.reserve((task.plan.options.logits ? kFields : kPlainFields) * slots_);
  task.plan.options.logits ? logit_sums() : plain_sums();
  const KlTotals found = totals();
  if (task.plan.gradient != nullptr && (type == ElementType::float64 || std::isfinite(found.sum))) write_gradient();
  return found;
}

KlTotals KlTiles::inspect(const Task& task, int64_t row, Target host, ElementType type) {
  if (!Kernel<kernels::KlNormalizers>::exists(host, type)) type = ElementType::float64;
  const Kernel<kernels::KlNormalizers> normalizers(host, type);
  held_ = {};
  KlTotals found;
  std::array<double, 2> masses{};
  for (int64_t piece = 0; piece < task.plan.pieces; ++piece) {
    const Window window = task.plan.piece({row, 1}, piece);
    const auto input = [&](int i) {
      const std::optional<Array> given = task.inputs[i]->in_place(window, false);
      return given && given->type == type ? *given : task.inputs[i]->copy(window, type, scratch_[i]);
    };
    std::array<std::array<double, 1>, 2> tops, sums;
    normalizers({input(0), input(1), std::span(tops[0]), std::span(tops[1]), std::span(sums[0]), std::span(sums[1])});
    for (int i = 0; i < 2; ++i) {
      found.top = std::max(found.top, tops[i][0]);
      masses[i] += std::exp(tops[i][0]) * sums[i][0];
    }
  }
  found.mass_error = std::max(std::abs(std::log(masses[0])), std::abs(std::log(masses[1])));
  return found;
}

std::array<Array, 2> KlTiles::read(const Task& task, const Window& window, ElementType type) {
  if (window == held_ && type == held_type_) return held_inputs_;
  const KlPlan& plan = task.plan;
  held_ = window;
  held_type_ = type;
  const bool dense = plan.target.device != nullptr;
  const std::array found{task.inputs[0]->in_place(window, dense), task.inputs[1]->in_place(window, dense)};
  // Only the plain sums have kernels for 16-bit types, and they give the same bits as for a float32 copy.
  if (found[0] && found[1] && found[0]->type == found[1]->type && type == ElementType::float32 &&
      !plan.options.logits && plan.gradient == nullptr && plan.cols > plan.sizes.narrow_cols &&
      Kernel<kernels::KlSums>::exists(plan.target, found[0]->type)) {
    return held_inputs_ = {*found[0], *found[1]};
  }
  for (int i = 0; i < 2; ++i) {
    held_inputs_[i] = found[i] && found[i]->type == type ? *found[i] : task.inputs[i]->copy(window, type, scratch_[i]);
  }
  return held_inputs_;
}

template <class Pass>
void KlTiles::for_pieces(const Pass& pass) {
  const Task& task = *task_;
  const auto visit = [&](int64_t piece, KlTiles& room) {
    pass(piece, room.read(task, task.plan.piece(task.tile, piece), type_), room);
  };
  if (task.shared_row == nullptr) {
    for (int64_t piece = 0; piece < task.plan.pieces; ++piece) visit(piece, *this);
    return;
  }
  task.shared_row->context.parallel(task.plan.pieces,
                                    [&](int64_t piece, int worker) { visit(piece, task.shared_row->rooms[worker]); });
}

template <class Call>
Kernel<Call> KlTiles::kernel(const Array& input) const {
  const KlPlan& plan = task_->plan;
  if (plan.cols <= plan.sizes.narrow_cols && Kernel<Call>::exists(plan.target, input.type, "narrow")) {
    const Kernel<Call> narrow(plan.target, input.type, "narrow");
    if (input.rows() >= narrow.parameter("tile")) return narrow;
  }
  return {plan.target, input.type};
}

void KlTiles::plain_sums() {
  const KlPlan& plan = task_->plan;
  const bool direct = plan.pieces == 1 && !plan.options.symmetric;
  for_pieces([&](int64_t piece, const std::array<Array, 2>& inputs, KlTiles&) {
    const auto sums = kernel<kernels::KlSums>(inputs[0]);
    for (int d = 0; d < 2; ++d) {
      if (plan.weights[d] > 0)
        sums.with_transfers({inputs[d], inputs[1 - d], plan.options.clip, field(direct ? kValues : kSums + d, piece)});
    }
  });
  if (direct) return;
  double* values = field(kValues);
  const int64_t rows = task_->tile.rows;
  std::fill_n(values, rows, 0.0);
  for (int d = 0; d < 2; ++d) {
    const double weight = plan.weights[d];
    for (int64_t piece = 0; weight > 0 && piece < plan.pieces; ++piece) {
      const double* sums = field(kSums + d) + piece;
      for (int64_t row = 0; row < rows; ++row) values[row] += weight * sums[row];
    }
  }
}

/// Each piece keeps its own tops, so that all passes round a lowered logit in the same way.
void KlTiles::normalize() {
  for_pieces([&](int64_t piece, const std::array<Array, 2>& inputs, KlTiles&) {
    kernel<kernels::KlNormalizers>(inputs[0]).with_transfers({inputs[0], inputs[1], field(kTops, piece),
                                                              field(kTops + 1, piece), field(kScales, piece),
                                                              field(kScales + 1, piece)});
  });
  const int64_t pieces = task_->plan.pieces;
  const double limit =
      type_ == ElementType::float32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  for (int64_t row = 0; row < task_->tile.rows; ++row) {
    std::array<double, 2> top{}, mass{};
    for (int i = 0; i < 2; ++i) {
      const double* tops = field(kTops + i) + row;
      double* scales = field(kScales + i) + row;
      top[i] = *std::max_element(tops, tops + pieces);
      for (int64_t piece = 0; piece < pieces; ++piece) {
        const double share = pieces == 1 ? 1 : std::exp(tops[piece] - top[i]);
        mass[i] += share * scales[piece];
        scales[piece] = share;
      }
    }
    // A row that is -infinity throughout has no softmax.
    if (mass[0] == 0 || mass[1] == 0) mass.fill(std::numeric_limits<double>::quiet_NaN());
    const double gap = std::log(mass[0] / mass[1]);
    for (int64_t at = row; at < row + pieces; ++at) {
      const double first = field(kTops)[at], second = field(kTops + 1)[at];
      field(kGap)[at] = std::clamp(gap + ((top[0] - first) - (top[1] - second)), -limit, limit);
      field(kReversed)[at] = second;
      field(kReversed + 1)[at] = first;
      field(kReversed + 2)[at] = -field(kGap)[at];
      for (int i = 0; i < 2; ++i) field(kScales + i)[at] /= mass[i];
    }
  }
}

/// Leaves each row's divergence and clipped probability, by direction, in its first slot of kSums and kClipped.
void KlTiles::logit_sums() {
  normalize();
  const KlPlan& plan = task_->plan;
  const int64_t rows = task_->tile.rows;
  for_pieces([&](int64_t piece, const std::array<Array, 2>& inputs, KlTiles&) {
    const auto sums = kernel<kernels::KlLogitSums>(inputs[0]);
    for (int d = 0; d < 2; ++d) {
      if (plan.weights[d] == 0) continue;
      sums.with_transfers({inputs[d], inputs[1 - d],
                           Array::matrix(field(d == 0 ? kTops : kReversed) + piece, 3, rows, slots_), plan.options.clip,
                           field(kSums + d, piece), field(kClipped + d, piece)});
    }
  });
  for (int64_t row = 0; row < rows; ++row) {
    double value = 0;
    for (int d = 0; d < 2; ++d) {
      double sum = 0, clipped = 0;
      for (int64_t at = row; plan.weights[d] > 0 && at < row + plan.pieces; ++at) {
        sum += scaled(field(kSums + d)[at], field(kScales + d)[at]);
        clipped += field(kClipped + d)[at] * field(kScales + d)[at];
      }
      // Only rounding or a clip can make the divergence of two distributions negative.
      if (sum < 0 && sum > -HUGE_VAL && clipped == 0) sum = 0;
      field(kSums + d)[row] = sum;
      field(kClipped + d)[row] = clipped;
      value += plan.weights[d] * sum;
    }
    field(kValues)[row] = value;
  }
}

KlTotals KlTiles::totals() {
  const uint8_t* keep = task_->keep;
  const int64_t rows = task_->tile.rows;
  const double* all = values();
  if (keep == nullptr) return totals_of(all, rows);
  double* kept = field(kKept);
  int64_t count = 0;
  for (int64_t row = 0; row < rows; count += keep[row++]) kept[count] = all[row];
  return totals_of(kept, count);
}

/// If g is the gradient with respect to log-probabilities, that with respect to logits is g - p * sum(g).
void KlTiles::set_gradient_factors() {
  const KlPlan& plan = task_->plan;
  const double forward = plan.weights[0] * plan.gradient_weight, reverse = plan.weights[1] * plan.gradient_weight;
  if (!plan.options.logits) {
    for (int index = kTops; index <= kGap; ++index) *field(index) = 0;
    *field(kSlope) = *field(kOffset) = forward;
    *field(kPull) = reverse;
    return;
  }
  for (int64_t row = 0; row < task_->tile.rows; ++row) {
    const double offset =
        forward * (field(kClipped)[row] - field(kSums)[row]) + reverse * (1 - field(kClipped + 1)[row]);
    for (int64_t at = row; at < row + plan.pieces; ++at) {
      field(kSlope)[at] = forward * field(kScales)[at];
      field(kOffset)[at] = offset * field(kScales)[at];
      field(kPull)[at] = reverse * field(kScales + 1)[at];
    }
  }
}

void KlTiles::write_gradient() {
  set_gradient_factors();
  const KlPlan& plan = task_->plan;
  const bool logits = plan.options.logits;
  const Kernel<kernels::KlGradient> gradient(plan.target, type_);
  for_pieces([&](int64_t piece, std::array<Array, 2> inputs, KlTiles& room) {
    const Window window = plan.piece(task_->tile, piece);
    const int64_t count = window.rows * window.cols, size = element_size(plan.gradient_type);
    std::byte* place = static_cast<std::byte*>(plan.gradient) + (window.row * plan.cols + window.col) * size;
    std::byte* out = type_ == plan.gradient_type ? place : room.scratch_[2].reserve(count * element_size(type_));
    // Where all rows have the same factors, short ones are faster as one.
    if (!logits && inputs[0].dims[1].stride == window.cols && inputs[1].dims[1].stride == window.cols) {
      for (Array& input : inputs) input = {input.data, type_, {{count}, {1, count}}};
    }
    const int64_t rows = inputs[0].rows(), cols = inputs[0].cols();
    gradient.with_transfers(
        {inputs[0], inputs[1], Array::matrix(field(kTops) + (logits ? piece : 0), 6, logits ? rows : 1, slots_),
         plan.options.clip, int32_t{plan.weights[1] > 0}, Array(out, type_, {{cols}, {rows, cols}})});

    if (type_ == ElementType::float32 && out != place) {
      std::copy_n(reinterpret_cast<const float*>(out), count, reinterpret_cast<double*>(place));
    } else if (out != place) {
      std::copy_n(reinterpret_cast<const double*>(out), count, reinterpret_cast<float*>(place));
    }
    for (int64_t row = 0; task_->keep != nullptr && row < window.rows; ++row) {
      if (task_->keep[row] == 0) std::fill_n(place + row * window.cols * size, window.cols * size, std::byte{0});
    }
  });
}

}  // namespace nearkit::detail
