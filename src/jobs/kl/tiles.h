// The divergences and the gradient of one tile of rows at a time.
#pragma once

#include <array>
#include <cmath>

#include "jobs/kl/operand.h"
#include "kernels/kl.h"
#include "nearkit/kl.h"
#include "runtime/context.h"
#include "runtime/device/array.h"

namespace nearkit::detail {

/// Sums are grouped by these sizes, so changing one changes the last bits of a result. Threads do not enter.
struct KlSizes {
  int64_t tile_values = 1 << 15;  // Both inputs of a tile stay in the second cache between its passes.
  int64_t tile_rows = 8192;
  int64_t piece_values = tile_values;
  int64_t narrow_cols = 31;           // Up to here, rows go in the lanes.
  int64_t block_values = 1 << 26;     // Between two reports of progress.
  int64_t callback_values = 1 << 22;  // What a callback is asked for at a time.
  int64_t rows_to_share = 4;          // With fewer long rows than this for each thread, the threads share each row.
};

/// What one call of kl_divergence computes, and how its rows are cut up.
/// A tile is several whole rows, or one row that is cut into pieces.
struct KlPlan {
  const KLOptions& options;
  Target target;
  KlSizes sizes;
  int64_t cols;
  bool resident = false;  // Whether logp lies on the device.
  double gradient_weight = 1;
  void* gradient = nullptr;
  ElementType gradient_type = ElementType::float32;

  /// What the forward and the reverse sum count for.
  std::array<double, 2> weights = options.symmetric                           ? std::array{0.5, 0.5}
                                  : options.direction == KLDirection::forward ? std::array{1.0, 0.0}
                                                                              : std::array{0.0, 1.0};
  int64_t piece_cols = round_up(ceil_div(cols, ceil_div(cols, sizes.piece_values)), 64);
  int64_t pieces = ceil_div(cols, piece_cols);
  int64_t tile_rows = pieces > 1 ? 1 : std::clamp<int64_t>(sizes.tile_values / cols, 1, sizes.tile_rows);

  [[nodiscard]] bool on_gpu() const { return target.queue != nullptr; }

  /// Whether the target has all that this call needs for a type. It always has for float64.
  [[nodiscard]] bool has_kernels(ElementType type) const {
    return Kernel<kernels::KlSums>::exists(target, type) &&
           (!options.logits || Kernel<kernels::KlLogitSums>::exists(target, type)) &&
           (gradient == nullptr || Kernel<kernels::KlGradient>::exists(target, type));
  }

  /// So many consecutive pieces.
  [[nodiscard]] Window piece(const Window& tile, int64_t index, int64_t count = 1) const {
    return {tile.row, tile.rows, index * piece_cols, std::min(count * piece_cols, cols - index * piece_cols)};
  }
};

/// Of the rows that are not masked.
struct KlTotals {
  double sum = 0, min = HUGE_VAL, max = -HUGE_VAL;
  /// Of those that were inspected, in either input: the largest value, and the largest |log(the sum of exp(value))|.
  double top = 0, mass_error = 0;

  void include(const KlTotals& other) {
    *this = {sum + other.sum, std::min(min, other.min), std::max(max, other.max), std::max(top, other.top),
             std::max(mass_error, other.mass_error)};
  }
};

/// One thread's room.
class KlTiles {
 public:
  /// Where the threads share a row's pieces: their rooms, which include this one.
  struct SharedRow {
    Context& context;
    PerWorker<KlTiles>& rooms;
  };

  struct Task {
    const KlPlan& plan;
    std::array<const Operand*, 2> inputs;
    Window tile;
    const uint8_t* keep;          // For each row of the tile, or null.
    const SharedRow* shared_row;  // Or null.
  };

  /// The most that a room allocates for tiles of this many rows.
  static int64_t bytes(const KlPlan& plan, int64_t rows);

  /// Computes in float32 or float64, and writes the gradient. The totals' sum is not finite if a row is not, and in
  /// float32 that may be an overflow. A row that holds NaN or +infinity is NaN.
  KlTotals run(const Task& task, ElementType type);

  /// How far one row is from holding log-probabilities. It takes a pass of its own.
  KlTotals inspect(const Task& task, int64_t row, ElementType type);

  /// The divergences that `run` found. Masked rows hold anything.
  [[nodiscard]] const double* values() const { return field(kValues); }

 private:
  /// Each has a number for every row of a tile, or for every piece of a long row. Those with room for two are by input
  /// or by direction. Kernels take kTops to kPull as one array.
  enum Field {
    kValues,
    kKept,
    kSums,
    kTops = kSums + 2,  // What a piece's logits are lowered by.
    kGap = kTops + 2,   // What their difference is lowered by.
    kSlope,
    kOffset,
    kPull,
    kPlainFields,
    kScales = kPlainFields,   // First a piece's sum of exponentials, then what turns those into probabilities.
    kReversed = kScales + 2,  // kTops and kGap for the reverse direction.
    kClipped = kReversed + 3,
    kFields = kClipped + 2
  };

  static int64_t slots(const KlPlan& plan, int64_t rows) { return round_up(std::max(rows, plan.pieces), 8) + 8; }
  [[nodiscard]] double* field(int index) const { return fields_.data() + index * slots_; }
  [[nodiscard]] Array field(int index, int64_t piece, const Array& input) const {
    return Array::vector(field(index) + piece, input.rows());
  }

  /// Calls pass(piece, inputs, room) for every piece of the tile. A device takes several whole ones at once, as rows.
  template <class Pass>
  void for_pieces(const Pass& pass);
  Array read(const Task& task, int input, const Window& window, ElementType type);
  std::array<Array, 2> read(const Task& task, const Window& window, ElementType type);
  template <class Call>
  [[nodiscard]] Kernel<Call> kernel(const Array& input) const;

  void plain_sums();
  void normalize();
  void logit_sums();
  KlTotals totals();
  /// Whether each row has factors of its own. A device zeroes masked rows by them.
  [[nodiscard]] bool has_row_factors() const {
    return task_->plan.options.logits || (task_->plan.on_gpu() && task_->keep != nullptr);
  }
  void set_gradient_factors();
  void write_gradient();
  void write_on_host(const std::function<void(const Array&)>& compute, const Array& place, KlTiles& room) const;
  void write_on_device(const std::function<void(const Array&)>& compute, const Array& place) const;

  const Task* task_ = nullptr;
  ElementType type_ = ElementType::float32;
  int64_t slots_ = 0;
  Storage<double> fields_;
  std::array<Storage<std::byte>, 3> scratch_;  // The two inputs and the gradient.
  std::array<DeviceArray, 2> device_scratch_;

  /// What the inputs' scratch holds, so that a tile's passes convert it once.
  Window held_;
  ElementType held_type_ = ElementType::float32;
  std::array<Array, 2> held_inputs_;
};

}  // namespace nearkit::detail
