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
    algorithms::Int16Rows stages = algorithms::quantize_int16(values, extent(rows, transposed ? 1 : 0));
    pairs(at) = stages.pairs(col, row);
    steps(row) = stages.step(row)[0];
    transposed ? cpu::schedule_across_rows(stages, pairs, steps, get_target())
               : cpu::schedule_along_rows(stages, pairs, steps, vector_target());
  }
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
    algorithms::NearestInt16 stages = algorithms::nearest_int16(inputs(), panel_size);
    nearest(row) = stages.nearest(row);
    cpu::schedule(stages, nearest, tile_rows, get_target());
    fetch_ahead(stages.scores);
  }
};

class LowerBoundsInt16 : public Int16Kernel<LowerBoundsInt16> {
 public:
  Output<Buffer<float, 2>> lower{"lower"};

  void generate() {
    algorithms::Int16Scores stages = algorithms::int16_scores(inputs());
    lower(row, center) = stages.lower(stages.score(row, center));
    cpu::schedule_lower_bounds(stages, lower, tile_rows, panel_size, get_target());
    fetch_ahead(stages);
  }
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
    algorithms::PairBounds stages = algorithms::pair_bounds(
        {rows, index, row_norms, row_steps, row_residuals, zero, centers, center_steps, labels, slack, margin},
        cpu::vector_lanes(vector_target(), Int(16)));
    bounds(row) = stages.bounds(row);
    cpu::schedule(stages, bounds);
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::QuantizeInt16, quantize_int16)
HALIDE_REGISTER_GENERATOR(nearkit::NearestInt16, nearest_int16)
HALIDE_REGISTER_GENERATOR(nearkit::LowerBoundsInt16, lower_bounds_int16)
HALIDE_REGISTER_GENERATOR(nearkit::PairBounds, pair_bounds)
