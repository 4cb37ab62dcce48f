#include "kernel_generator.h"
#include "schedules/cpu/int16.h"
#include "schedules/cpu/narrow.h"
#include "schedules/cpu/prefetch_rows.h"

namespace nearkit {

class QuantizeInt16 : public KernelGenerator<QuantizeInt16> {
 public:
  GeneratorParam<bool> transposed{"transposed", false};
  Input<Buffer<float, 2>> rows{"rows"};
  Output<Buffer<int32_t, 2>> pairs{"pairs"};
  Output<Buffer<float, 1>> steps{"steps"};

  void generate() {
    const auto at = transposed ? std::vector{row, col} : std::vector{col, row};
    Func values("values");
    values(col, row) = Func(rows)(at);
    stages_ = algorithms::quantize_int16(values, extent(rows, transposed ? 1 : 0));
    pairs(at) = stages_.pairs(col, row);
    steps(row) = stages_.step(row)[0];
  }

  void schedule() {
    transposed ? cpu::schedule_across_rows(stages_, pairs, steps, get_target())
               : cpu::schedule_along_rows(stages_, pairs, steps, vector_target());
  }

 private:
  algorithms::Int16Rows stages_;
};

template <class Derived>
class Int16Kernel : public KernelGenerator<Derived> {
 public:
  /// What comes next from memory: more of the `columns`, or the rows that `next_index` lists.
  enum class Next { columns, rows };

  GeneratorParam<Next> prefetch{"prefetch", Next::columns, {{"columns", Next::columns}, {"rows", Next::rows}}};
  GeneratorParam<int> tile_rows{"tile", 32}, panel_size{"panel", 4};
  GeneratorInput<Buffer<int16_t, 2>> columns{"columns"};
  GeneratorInput<Buffer<float, 1>> row_steps{"row_steps"};
  GeneratorInput<Buffer<int16_t, 2>> centers{"centers"};
  GeneratorInput<Buffer<float, 1>> center_norms{"center_norms"}, center_steps{"center_steps"};
  GeneratorInput<float> largest_norm{"largest_norm"}, slack{"slack"}, margin{"margin"};
  GeneratorInput<Buffer<int32_t, 2>> next_rows{"next_rows"};
  GeneratorInput<Buffer<int32_t, 1>> next_index{"next_index"};

 protected:
  algorithms::Int16Inputs inputs() {
    return {columns, row_steps, centers, center_norms, center_steps, largest_norm, slack, margin};
  }

  void fetch_ahead(algorithms::Int16Scores& scores) {
    Pipeline built = this->get_pipeline();
    if (prefetch == Next::columns) return built.add_custom_lowering_pass(new cpu::PrefetchColumns(tile_rows));
    const RVar line("line"), in_line("in_line");
    scores.dot.update().split(scores.cols.y, line, in_line, cpu::kLineValues).partition(line, Partition::Never);
    built.add_custom_lowering_pass(new cpu::PrefetchRows(tile_rows, panel_size));
  }
};

class NearestInt16 : public Int16Kernel<NearestInt16> {
 public:
  Output<Func> nearest{"nearest", {Int(32), Float(32), Float(32), Float(32)}, 1};

  void generate() {
    stages_ = algorithms::nearest_int16(inputs(), panel_size);
    nearest(row) = stages_.nearest(row);
  }

  void schedule() {
    cpu::schedule(stages_, nearest, tile_rows, get_target());
    fetch_ahead(stages_.scores);
  }

 private:
  algorithms::NearestInt16 stages_;
};

class LowerBoundsInt16 : public Int16Kernel<LowerBoundsInt16> {
 public:
  Output<Buffer<float, 2>> lower{"lower"};

  void generate() {
    stages_ = algorithms::int16_scores(inputs());
    lower(row, center) = stages_.lower(stages_.score(row, center));
  }

  void schedule() {
    cpu::schedule_lower_bounds(stages_, lower, tile_rows, panel_size, get_target());
    fetch_ahead(stages_);
  }

 private:
  algorithms::Int16Scores stages_;
};

class PairBounds : public KernelGenerator<PairBounds> {
 public:
  Input<Buffer<uint8_t, 2>> rows{"rows"};
  Input<Buffer<int32_t, 1>> index{"index"};
  Input<Buffer<float, 1>> row_norms{"row_norms"}, row_steps{"row_steps"}, row_residuals{"row_residuals"};
  Input<Buffer<int16_t, 1>> zero{"zero"};
  Input<Buffer<int16_t, 2>> centers{"centers"};
  Input<Buffer<float, 1>> center_steps{"center_steps"};
  Input<Buffer<int32_t, 1>> labels{"labels"};
  Input<float> slack{"slack"}, margin{"margin"};
  Output<Func> bounds{"bounds", {Float(32), Float(32)}, 1};

  void generate() {
    stages_ = algorithms::pair_bounds(
        {rows, index, row_norms, row_steps, row_residuals, zero, centers, center_steps, labels, slack, margin},
        cpu::vector_lanes(vector_target(), Int(16)));
    bounds(row) = stages_.bounds(row);
  }

  void schedule() { cpu::schedule(stages_, bounds); }

 private:
  algorithms::PairBounds stages_;
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::QuantizeInt16, quantize_int16)
HALIDE_REGISTER_GENERATOR(nearkit::NearestInt16, nearest_int16)
HALIDE_REGISTER_GENERATOR(nearkit::LowerBoundsInt16, lower_bounds_int16)
HALIDE_REGISTER_GENERATOR(nearkit::PairBounds, pair_bounds)
