// The divergences and the gradient of one tile of rows at a time.
#pragma once

#include <array>
#include <cmath>

#include "kl/plan.h"
#include "runtime/context.h"
#include "runtime/kernel.h"

namespace nearkit::detail {

/// Of the rows that are not masked.
struct KlTotals {
  double sum = 0, min = HUGE_VAL, max = -HUGE_VAL;

  void include(const KlTotals& other) { *this = {sum + other.sum, std::min(min, other.min), std::max(max, other.max)}; }
};

/// One thread's room.
class KlTiles {
 public:
  /// Where the threads share a row's pieces: their rooms, which include this one.
  struct Team {
    Context& context;
    PerWorker<KlTiles>& rooms;
  };

  struct Task {
    const KlPlan& plan;
    std::array<const Operand*, 2> inputs;
    Window tile;
    const uint8_t* keep;  // For each row of the tile, or null.
    const Team* team;     // Or null.
  };

  /// The most that a room allocates for tiles of this many rows.
  static int64_t bytes(const KlPlan& plan, int64_t rows);

  /// Computes in float32 or float64, and writes the gradient. The totals' sum is not finite if a row is not, and in
  /// float32 that may be an overflow. A row that holds NaN or +infinity is NaN.
  KlTotals run(const Task& task, ElementType type);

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
  [[nodiscard]] Array field(int index, int64_t piece) const {
    return Array::vector(field(index) + piece, task_->tile.rows);
  }

  /// Calls pass(piece, inputs, room) for every piece of the tile.
  template <class Pass>
  void for_pieces(const Pass& pass);
  std::array<Array, 2> read(const Task& task, const Window& window, ElementType type);
  [[nodiscard]] Kernel kernel(const KernelRows& rows, const Array& input) const;

  void plain_sums();
  void normalize();
  void logit_sums();
  KlTotals totals();
  void set_gradient_factors();
  void write_gradient();

  const Task* task_ = nullptr;
  ElementType type_ = ElementType::float32;
  int64_t slots_ = 0;
  Storage<double> fields_;
  std::array<Storage<std::byte>, 3> scratch_;  // The two inputs and the gradient.

  /// What the inputs' scratch holds, so that a tile's passes convert it once.
  Window held_;
  ElementType held_type_ = ElementType::float32;
  std::array<Array, 2> held_inputs_;
};

}  // namespace nearkit::detail
