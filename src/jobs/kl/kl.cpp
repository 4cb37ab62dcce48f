// The rows are cut into tiles that stay in the second cache between passes, so memory is read once. A long row is cut
// into pieces that the threads share, and rows of up to 31 values lie across the vector lanes. A tile of another type
// or layout is converted in the thread's own buffer. Beyond those buffers and the results, a mask takes a byte a row.
//
// Log-probabilities take one pass for each direction, which also finds NaN and +infinity. Logits first take one for
// their maxima and one for their sums, and the gradient takes one more. No pass branches on a value, so -infinity costs
// nothing. But a tile with an infinite row, or with terms that add up to over about 256, is computed again in float64.
#include "nearkit/kl.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "data/convert.h"
#include "jobs/kl/tiles.h"
#include "runtime/warning.h"

namespace nearkit {
namespace detail {
namespace {

constexpr std::string_view kStage = "kl_divergence";

Operand float_operand(const std::string& name, const ArrayView& view, int64_t first_row = 0) {
  Operand operand(name, view, first_row);
  if (is_integer(view.type())) refuse(name, "holds integers, but must be float16, bfloat16, float32 or float64");
  return operand;
}

/// A device takes a block of threads for each row, and needs large tiles to repay its waits. Those that go up are
/// smaller. Its free memory plays no part, since the sizes change the last bits.
KlPlan plan_for(Context& context, const KLOptions& options, const Operand& logp) {
  if (!context.on_gpu()) return {options, context.target(), {}, logp.cols()};
  constexpr int64_t kMostValueBytes = 64, kLeastValues = 4096;
  context.require_memory(kMostValueBytes * kLeastValues);
  const bool resident = context.on_device(logp.start_of({}).data());
  const int64_t room = context.memory_limit() > 0 ? context.memory_limit() : context.gpu().device->info().memory / 2;
  const int64_t values = std::min<int64_t>(room / kMostValueBytes, resident ? 1 << 26 : 1 << 22);
  const KlSizes sizes{.tile_values = values,
                      .tile_rows = std::min<int64_t>(values / 8, 1 << 15),
                      .piece_values = std::min<int64_t>(values, 1 << 18),
                      .narrow_cols = 128};
  return {options, context.gpu(), sizes, logp.cols(), resident};
}

/// One call: its checks, and the walk over blocks of rows, each of which has a reference in memory.
class Divergence {
 public:
  Divergence(const ArrayView& logp, const KLOptions& options)
      : options_(options),
        context_(options.execution, kStage),
        logp_(float_operand("logp", logp).reachable(context_)),
        row_shape_(logp.shape().begin(), logp.shape().end() - 1),
        plan_(plan_for(context_, options, logp_)),
        rooms_(context_) {
    check_options();
    read_mask();
    if (options.reduction == KLReduction::mean) plan_.gradient_weight = 1 / static_cast<double>(kept_);
    std::visit([&](auto gradient) { set_gradient(gradient); }, options.gradient);
    const int64_t rows = logp_.rows(), tasks = ceil_div(rows, plan_.tile_rows) * plan_.pieces;
    context_.require_memory(std::min<int64_t>(context_.on_gpu() ? 1 : context_.workers(), tasks) *
                            KlTiles::bytes(plan_, std::min(rows, plan_.tile_rows)));
    if (options.reduction != KLReduction::none) return;
    context_.require_memory(rows * int64_t{sizeof(double)});
    result_.rows.resize(rows);
  }

  /// `reference(first, count)` returns an Operand that has these rows.
  KLResult run(int64_t KlSizes::* block_values, const std::function<Operand(int64_t, int64_t)>& reference) {
    const int64_t rows = logp_.rows(), tile_values = plan_.tile_rows * plan_.cols;
    const int64_t block_rows = std::max<int64_t>(plan_.sizes.*block_values / tile_values, 1) * plan_.tile_rows;
    for (int64_t first = 0; first < rows; first += block_rows) {
      context_.report({kStage, first, rows});
      const int64_t count = std::min(block_rows, rows - first);
      run_block(reference(first, count).reachable(context_), first, count);
    }
    context_.report({kStage, rows, rows});

    if (totals_.max == HUGE_VAL) {
      context_.warn(std::isinf(options_.clip)
                        ? "the divergence is infinite, as one input gives no probability where the other does, which "
                          "clip limits, or as its terms overflow float64"
                        : "the divergence is infinite, as its terms overflow float64; the inputs may be logits");
    }
    warn_unless_normalized();
    result_.value = options_.reduction == KLReduction::sum ? totals_.sum : totals_.sum / static_cast<double>(kept_);
    result_.min = totals_.min;
    result_.max = totals_.max;
    result_.direction = options_.direction;
    result_.symmetric = options_.symmetric;
    return context_.finish(std::move(result_));
  }

 private:
  void check_options() const {
    if (!(options_.clip > 0)) refuse_value("clip", options_.clip, "but must be above 0");
    if (options_.reduction < KLReduction::mean || options_.reduction > KLReduction::none) {
      refuse("reduction", static_cast<int>(options_.reduction), " is not a reduction");
    }
    if (options_.direction != KLDirection::forward && options_.direction != KLDirection::reverse) {
      refuse("direction", static_cast<int>(options_.direction), " is not a direction");
    }
  }

  void warn_unless_normalized() {
    if (plan_.cols == 1) {
      detail::warn(context_, {"logp", "each row has a single value; a distribution runs along the last axis"});
    }
    // No two distributions give less than 0, and rounding to bfloat16 explains only a few hundredths.
    if (totals_.min < -0.5 && std::isinf(options_.clip)) {
      context_.warn("a row is well below 0, so the inputs are not normalized; for logits, use the logits option");
    } else if (totals_.top > 0.01) {
      context_.warn(
          "some values are above 0, so they are not log-probabilities; take the logarithm, or use the logits option");
    } else if (totals_.mass_error > (is_coarse_ ? 0.15 : 0.05)) {
      context_.warn("a row does not add up to 1, so the inputs are not normalized; for logits, use the logits option");
    } else if (totals_.min < (is_coarse_ ? -0.05 : -1e-5) && !std::isinf(options_.clip)) {
      context_.warn("clipping made a row's divergence negative");
    }
  }

  template <class T>
  void set_gradient(std::span<T> gradient) {
    if (gradient.empty()) return;
    if (std::ssize(gradient) != logp_.rows() * logp_.cols()) {
      refuse("gradient", "has room for ", gradient.size(), " values, but logp has ", logp_.rows() * logp_.cols());
    }
    plan_.gradient = gradient.data();
    plan_.gradient_type = element_type_of<T>();
    check_apart(logp_);
  }

  void check_apart(const Operand& input) const {
    if (plan_.gradient == nullptr) return;
    if (input.overlaps(plan_.gradient, logp_.rows() * logp_.cols() * element_size(plan_.gradient_type))) {
      refuse("gradient", "overlaps ", input.name());
    }
  }

  [[nodiscard]] Place place(std::string_view name, int64_t row, std::optional<int64_t> column = {}) const {
    std::vector<int64_t> index(row_shape_.size());
    int64_t rest = row;
    for (size_t axis = index.size(); axis-- > 0; rest /= row_shape_[axis]) index[axis] = rest % row_shape_[axis];
    Place found(name, row, column);
    if (index.size() > 1) found.row_index = " at " + tuple_text(index);
    return found;
  }

  void read_mask() {
    const ArrayView& mask = options_.mask;
    const int64_t rows = kept_ = logp_.rows();
    if (mask.data() == nullptr && mask.shape().empty()) return;
    if (mask.shape() != row_shape_ && mask.shape() != std::vector{rows}) {
      refuse("mask", "has the shape ", tuple_text(mask.shape()), ", but the rows have ",
             tuple_text(row_shape_.empty() ? std::vector{rows} : row_shape_));
    }
    std::vector<int64_t> shape = mask.shape(), strides = mask.strides_bytes();
    shape.push_back(1);
    strides.push_back(0);
    const Operand column = Operand("mask", {mask.data(), mask.type(), shape, strides}).on_host(context_);
    context_.require_memory(rows);
    uint8_t* keep = keep_.reserve(rows);
    Storage<std::byte> scratch;
    for (int64_t first = 0; first < rows; first += kMaxBlockRows) {
      const int64_t count = std::min<int64_t>(kMaxBlockRows, rows - first);
      const auto* values =
          static_cast<const double*>(column.copy({first, count, 0, 1}, ElementType::float64, scratch).data);
      int64_t zeros = 0, ones = 0;
      for (int64_t i = 0; i < count; ++i) {
        zeros += values[i] == 0;
        ones += keep[first + i] = values[i] == 1;
      }
      kept_ -= zeros;
      if (zeros + ones == count) continue;
      const double* bad = std::find_if(values, values + count, [](double value) { return value != 0 && value != 1; });
      refuse(place("mask", first + (bad - values)), "is ", *bad, ", but must be 0 or 1");
    }
    if (kept_ == 0) refuse("mask", "leaves none of the ", rows, " rows, so the batch is empty");
    first_kept_ = std::find(keep, keep + rows, 1) - keep;
  }

  [[nodiscard]] ElementType first_type(const Operand& reference) const {
    const bool single = logp_.type() != ElementType::float64 && reference.type() != ElementType::float64;
    return single && plan_.has_kernels(ElementType::float32) ? ElementType::float32 : ElementType::float64;
  }

  void run_block(const Operand& reference, int64_t first, int64_t count) {
    check_apart(reference);
    is_coarse_ = std::min(element_size(logp_.type()), element_size(reference.type())) == 2;
    const ElementType type = first_type(reference);
    const KlTiles::SharedRow shared_row{context_, rooms_};
    const bool shared =
        !context_.on_gpu() && plan_.pieces > 1 && count < plan_.sizes.rows_to_share * context_.workers();
    std::vector<KlTotals> totals(ceil_div(count, plan_.tile_rows));
    const auto run_one = [&](int64_t index, int worker) {
      const Block tile = block_at(index, count, static_cast<int>(plan_.tile_rows));
      const int64_t row = first + tile.begin;
      const uint8_t* keep = keep_.data() == nullptr ? nullptr : &keep_[row];
      totals[index] =
          run_tile({plan_, {&logp_, &reference}, {row, tile.size, 0, plan_.cols}, keep, shared ? &shared_row : nullptr},
                   type, rooms_[worker]);
    };
    if (shared || context_.on_gpu()) {
      for (int64_t index = 0; index < std::ssize(totals); ++index) {
        context_.poll();
        run_one(index, 0);
      }
    } else {
      // A thread takes a run of tiles, since the kernels fetch what follows their own.
      const auto run = static_cast<int>(std::clamp<int64_t>(std::ssize(totals) / (32 * context_.workers()), 1, 16));
      context_.for_blocks(std::ssize(totals), run, [&](const Block& tiles, int worker) {
        for (int i = 0; i < tiles.size; ++i) run_one(tiles.begin + i, worker);
      });
    }
    for (const KlTotals& part : totals) totals_.include(part);
  }

  KlTotals run_tile(const KlTiles::Task& task, ElementType type, KlTiles& room) {
    const Window& tile = task.tile;
    const auto kept = [&](int64_t i) { return task.keep == nullptr || task.keep[i] != 0; };
    const bool any_kept = task.keep == nullptr || std::memchr(task.keep, 1, tile.rows) != nullptr;
    if (!any_kept && (plan_.gradient == nullptr || !context_.on_device(plan_.gradient))) {
      const int64_t row_bytes = tile.cols * element_size(plan_.gradient_type);
      if (plan_.gradient == nullptr) return {};
      std::memset(static_cast<std::byte*>(plan_.gradient) + tile.row * row_bytes, 0, tile.rows * row_bytes);
      return {};
    }
    KlTotals totals = room.run(task, type);
    if (!std::isfinite(totals.sum) && type != ElementType::float64) totals = room.run(task, ElementType::float64);
    const double* values = room.values();
    for (int64_t i = 0; !std::isfinite(totals.sum) && i < tile.rows; ++i) {
      if (kept(i) && !(values[i] > -HUGE_VAL)) refuse_row(task, tile.row + i);
    }
    if (any_kept && !options_.logits && starts_stretch(tile)) {
      int64_t first = 0;
      while (!kept(first)) ++first;
      totals.include(room.inspect(task, tile.row + first, type));
    }
    for (int64_t i = 0; !result_.rows.empty() && i < tile.rows; ++i)
      result_.rows[tile.row + i] = kept(i) ? values[i] : 0;
    return totals;
  }

  /// Whether a tile holds the first row that is kept, or is one of those that follow at even steps.
  [[nodiscard]] bool starts_stretch(const Window& tile) const {
    constexpr int64_t kStretchTiles = 128;
    return (tile.row / plan_.tile_rows - first_kept_ / plan_.tile_rows) % kStretchTiles == 0;
  }

  /// Finds out why a row has no value.
  [[noreturn]] void refuse_row(const KlTiles::Task& task, int64_t row) {
    Storage<double> scratch;
    for (const Operand* input : task.inputs) {
      bool any_finite = false;
      for (int64_t piece = 0; piece < plan_.pieces; ++piece) {
        const Window window = plan_.piece({row, 1}, piece);
        double* values = scratch.reserve(window.cols);
        convert_rows(context_.on_host(input->start_of(window)), 0, 1, ElementType::float64, values);
        for (int64_t i = 0; i < window.cols; ++i) {
          any_finite |= values[i] > -HUGE_VAL;
          if (values[i] < HUGE_VAL) continue;
          refuse(place(input->name(), row, window.col + i), "is ", std::isnan(values[i]) ? "NaN" : "+infinity");
        }
      }
      if (options_.logits && !any_finite) {
        refuse(place(input->name(), row), "is -infinity throughout, so it has no softmax");
      }
    }
    refuse(place(task.inputs[plan_.weights[0] > 0 ? 0 : 1]->name(), row), "has terms that overflow float64",
           options_.logits ? "" : "; if it holds logits, say so");
  }

  const KLOptions& options_;
  Context context_;
  Operand logp_;
  std::vector<int64_t> row_shape_;
  KlPlan plan_;
  PerWorker<KlTiles> rooms_;
  Storage<uint8_t> keep_;
  int64_t kept_ = 0, first_kept_ = 0;
  bool is_coarse_ = false;  // An input has 16 bits.
  KlTotals totals_;
  KLResult result_;
};

KLResult with_array(const ArrayView& logp, const std::string& name, const ArrayView& reference,
                    const KLOptions& options) {
  Divergence divergence(logp, options);
  if (reference.shape() != logp.shape() && !reference.shape().empty()) {
    refuse(name, "has the shape ", tuple_text(reference.shape()), ", but logp has ", tuple_text(logp.shape()));
  }
  const Operand whole = float_operand(name, reference);
  return divergence.run(&KlSizes::block_values, [&](int64_t, int64_t) -> const Operand& { return whole; });
}

}  // namespace
}  // namespace detail

using detail::refuse;
using detail::text;

KLResult kl_divergence(const ArrayView& logp, const ArrayView& reference, const KLOptions& options) {
  return detail::with_array(logp, "reference", reference, options);
}

KLResult kl_divergence(const ArrayView& logp, const std::map<std::string, ArrayView>& batch, const std::string& field,
                       const KLOptions& options) {
  if (const auto found = batch.find(field); found != batch.end()) {
    return detail::with_array(logp, text("batch['", field, "']"), found->second, options);
  }
  std::string names;
  for (const auto& [name, view] : batch) names += text(names.empty() ? "it has '" : ", '", name, "'");
  refuse("batch", "has no field '", field, "'; ", batch.empty() ? "it is empty" : names);
}

KLResult kl_divergence(const ArrayView& logp, const std::function<ArrayView(int64_t, int64_t)>& reference,
                       const KLOptions& options) {
  detail::Divergence divergence(logp, options);
  if (!reference) refuse("reference", "is missing");
  return divergence.run(&detail::KlSizes::callback_values, [&](int64_t first, int64_t count) {
    const detail::DefaultFloatModes modes;
    const ArrayView block = reference(first, count);
    if (const std::vector shape{count, logp.shape().back()}; block.shape() != shape) {
      refuse("reference", "the block from row ", first, " has the shape ", detail::tuple_text(block.shape()), ", but ",
             detail::tuple_text(shape), " was asked for");
    }
    return detail::float_operand("reference", block, first);
  });
}

}  // namespace nearkit
