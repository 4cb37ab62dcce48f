#include "jobs/kl/tiles.h"

#include <algorithm>
#include <limits>

#include "jobs/kl/device_operand.h"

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
  const int64_t copies = plan.resident ? 0 : plan.gradient == nullptr || plan.on_gpu() ? 2 : 3;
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

KlTotals KlTiles::inspect(const Task& task, int64_t row, ElementType type) {
  if (!Kernel<kernels::KlNormalizers>::exists(task.plan.target, type)) type = ElementType::float64;
  struct Piece {
    std::array<std::array<double, 1>, 2> tops, sums;
  };
  std::vector<Piece> pieces(task.plan.pieces);
  const auto measure = [&](int64_t piece, KlTiles& room) {
    const Window window = task.plan.piece({row, 1}, piece);
    const Array x = room.read(task, 0, window, type), y = room.read(task, 1, window, type);
    auto& [tops, sums] = pieces[piece];
    Kernel<kernels::KlNormalizers>(task.plan.target, type)
        .with_transfers({x, y, std::span(tops[0]), std::span(tops[1]), std::span(sums[0]), std::span(sums[1])});
  };
  if (const SharedRow* shared = task.shared_row) {
    shared->context.parallel(task.plan.pieces,
                             [&](int64_t piece, int worker) { measure(piece, shared->rooms[worker]); });
  } else {
    for (int64_t piece = 0; piece < task.plan.pieces; ++piece) measure(piece, *this);
  }
  KlTotals found;
  std::array<double, 2> masses{};
  for (const auto& [tops, sums] : pieces) {
    for (int i = 0; i < 2; ++i) {
      found.top = std::max(found.top, tops[i][0]);
      masses[i] += std::exp(tops[i][0]) * sums[i][0];
    }
  }
  found.mass_error = std::max(std::abs(std::log(masses[0])), std::abs(std::log(masses[1])));
  return found;
}

Array KlTiles::read(const Task& task, int input, const Window& window, ElementType type) {
  const Operand& operand = *task.inputs[input];
  held_ = {};
  if (task.plan.on_gpu()) {
    return window_on_device(task.plan.target, operand, window, type, device_scratch_[input], scratch_[input]);
  }
  const std::optional<Array> found = operand.type() == type ? operand.in_place(window) : std::nullopt;
  return found ? *found : operand.copy(window, type, scratch_[input]);
}

std::array<Array, 2> KlTiles::read(const Task& task, const Window& window, ElementType type) {
  if (window == held_ && type == held_type_) return held_inputs_;
  const KlPlan& plan = task.plan;
  // The kernels for 16-bit types give the same bits as for a float32 copy.
  const ElementType own = task.inputs[0]->type();
  const auto is_direct = [&](const Operand* input) {
    return input->type() == own && input->in_place(window) &&
           (!plan.on_gpu() || one_kernel_reads(input->start_of(window)));
  };
  const bool narrow = type == ElementType::float32 && own != type && plan.cols > plan.sizes.narrow_cols &&
                      plan.has_kernels(own) && std::ranges::all_of(task.inputs, is_direct);
  for (int i = 0; i < 2; ++i) held_inputs_[i] = read(task, i, window, narrow ? own : type);
  held_ = window;
  held_type_ = type;
  return held_inputs_;
}

template <class Pass>
void KlTiles::for_pieces(const Pass& pass) {
  const Task& task = *task_;
  const KlPlan& plan = task.plan;
  const auto visit = [&](int64_t piece, int64_t count, KlTiles& room) {
    std::array inputs = room.read(task, plan.piece(task.tile, piece, count), type_);
    for (Array& input : inputs)
      input = count == 1 ? input : input.shaped({{plan.piece_cols}, {count, plan.piece_cols}});
    pass(piece, inputs, room);
  };
  if (task.shared_row != nullptr) {
    return task.shared_row->context.parallel(
        plan.pieces, [&](int64_t piece, int worker) { visit(piece, 1, task.shared_row->rooms[worker]); });
  }
  const int64_t most = plan.on_gpu() ? plan.sizes.tile_values / plan.piece_cols : 1;
  for (int64_t piece = 0, count = 0; piece < plan.pieces; piece += count) {
    count = std::max<int64_t>(std::min(most, plan.cols / plan.piece_cols - piece), 1);
    visit(piece, count, *this);
  }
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
        sums.with_transfers(
            {inputs[d], inputs[1 - d], plan.options.clip, field(direct ? kValues : kSums + d, piece, inputs[0])});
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
    const auto out = [&](int index) { return field(index, piece, inputs[0]); };
    kernel<kernels::KlNormalizers>(inputs[0]).with_transfers(
        {inputs[0], inputs[1], out(kTops), out(kTops + 1), out(kScales), out(kScales + 1)});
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
                           Array::matrix(field(d == 0 ? kTops : kReversed) + piece, 3, inputs[0].rows(), slots_),
                           plan.options.clip, field(kSums + d, piece, inputs[0]),
                           field(kClipped + d, piece, inputs[0])});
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
  const int64_t rows = has_row_factors() ? task_->tile.rows : 1, pieces = has_row_factors() ? plan.pieces : 1;
  for (int64_t row = 0; row < rows; ++row) {
    const bool masked = has_row_factors() && task_->keep != nullptr && task_->keep[row] == 0;
    const double offset = !plan.options.logits ? 0
                                               : forward * (field(kClipped)[row] - field(kSums)[row]) +
                                                     reverse * (1 - field(kClipped + 1)[row]);
    for (int64_t at = row; at < row + pieces; ++at) {
      if (masked || !plan.options.logits) {
        for (int index = kTops; index <= kGap; ++index) field(index)[at] = 0;
        field(kSlope)[at] = field(kOffset)[at] = masked ? 0 : forward;
        field(kPull)[at] = masked ? 0 : reverse;
        continue;
      }
      field(kSlope)[at] = forward * field(kScales)[at];
      field(kOffset)[at] = offset * field(kScales)[at];
      field(kPull)[at] = reverse * field(kScales + 1)[at];
    }
  }
}

void KlTiles::write_gradient() {
  set_gradient_factors();
  const KlPlan& plan = task_->plan;
  const bool by_rows = has_row_factors();
  for_pieces([&](int64_t piece, std::array<Array, 2> inputs, KlTiles& room) {
    const int64_t rows = inputs[0].rows(), cols = inputs[0].cols();
    const int64_t first = task_->tile.row * plan.cols + piece * plan.piece_cols;
    const Array place(static_cast<std::byte*>(plan.gradient) + first * element_size(plan.gradient_type),
                      plan.gradient_type, {{cols}, {rows, cols}});
    // Where all rows have the same factors, short ones are faster as one.
    if (!by_rows && inputs[0].dims[1].stride == cols && inputs[1].dims[1].stride == cols) {
      for (Array& input : inputs) input = input.shaped({{rows * cols}, {1, rows * cols}});
    }
    const auto compute = [&](const Array& out) {
      Kernel<kernels::KlGradient>(plan.target, inputs[0].type)
          .with_transfers({inputs[0], inputs[1],
                           Array::matrix(field(kTops) + (by_rows ? piece : 0), 6, by_rows ? rows : 1, slots_),
                           plan.options.clip, int32_t{plan.weights[1] > 0},
                           out.shaped({{inputs[0].cols()}, {inputs[0].rows(), inputs[0].cols()}})});
    };
    plan.on_gpu() ? write_on_device(std::ref(compute), place) : write_on_host(std::ref(compute), place, room);
  });
}

void KlTiles::write_on_host(const std::function<void(const Array&)>& compute, const Array& place, KlTiles& room) const {
  const int64_t count = place.span(), row_bytes = place.cols() * element_size(place.type);
  void* out = const_cast<void*>(place.data);
  const void* found = type_ == place.type ? out : room.scratch_[2].reserve(count * element_size(type_));
  compute({found, type_, {}});
  if (found != out && type_ == ElementType::float32) {
    std::copy_n(static_cast<const float*>(found), count, static_cast<double*>(out));
  } else if (found != out) {
    std::copy_n(static_cast<const double*>(found), count, static_cast<float*>(out));
  }
  for (int64_t row = 0; task_->keep != nullptr && row < place.rows(); ++row) {
    if (task_->keep[row] == 0) std::fill_n(static_cast<std::byte*>(out) + row * row_bytes, row_bytes, std::byte{0});
  }
}

void KlTiles::write_on_device(const std::function<void(const Array&)>& compute, const Array& place) const {
  const Target target = task_->plan.target;
  Queue& queue = *target.queue;
  if (type_ == place.type && queue.holds(place.data)) return compute(queue.borrow(place.data, type_, {}));
  const DeviceArray found(queue, type_, place.span());
  compute(found.all());
  const DeviceArray other = type_ == place.type ? DeviceArray() : DeviceArray(queue, place.type, place.span());
  if (other.size() > 0) convert(target, found.matrix(1, found.size()), other.matrix(1, other.size()));
  queue.deliver((other.size() > 0 ? other : found).all(), const_cast<void*>(place.data));
}

}  // namespace nearkit::detail
