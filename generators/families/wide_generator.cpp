#include "kernel_generator.h"
#include "schedules/cpu/wide.h"

namespace nearkit {

template <class Derived>
class WideKernel : public KernelGenerator<Derived> {
 public:
  GeneratorParam<int> tile_rows{"tile", 8}, panel_size{"panel", 32}, depth{"depth", 1}, block_rows{"block", 96};
  GeneratorParam<bool> same_sign{"same_sign", false};

  GeneratorInput<Buffer<void, 2>> rows{"rows"};
  GeneratorInput<Buffer<int32_t, 1>> index{"index"};
  GeneratorInput<Buffer<float, 1>> row_norms{"row_norms"}, row_steps{"row_steps"}, row_residuals{"row_residuals"};
  GeneratorInput<Buffer<void, 3>> centers{"centers"};
  GeneratorInput<Buffer<float, 1>> center_norms{"center_norms"}, center_steps{"center_steps"};
  GeneratorInput<Buffer<int32_t, 1>> center_offsets{"center_offsets"};
  GeneratorInput<float> largest_norm{"largest_norm"}, largest_residual{"largest_residual"}, slack{"slack"},
      margin{"margin"};

  void configure() {
    rows.set_type(this->type);
    // One 32-bit lane holds `depth` columns of a center.
    centers.set_type(depth == 1 ? Float(32) : Int(32 / depth));
  }

 protected:
  algorithms::WideInputs inputs() {
    const int step = panel_size.value() * depth.value();
    centers.dim(0).set_extent(step).dim(1).set_stride(step);
    return {rows,         index,        row_norms,      row_steps,    row_residuals,    centers,
            center_norms, center_steps, center_offsets, largest_norm, largest_residual, slack,
            margin,       panel_size,   depth,          same_sign};
  }

  cpu::WideTiling tiling() const { return {tile_rows, block_rows}; }

  /// Tells an autoscheduler the sizes of a typical call.
  void estimate(const Func& output, const Region& sizes) {
    constexpr int kRows = 384, kCols = 128, kCenters = 1024;
    rows.set_estimates({{0, kCols}, {0, kRows}});
    centers.set_estimates({{0, panel_size * depth.value()}, {0, kCols / depth}, {0, kCenters / panel_size}});
    for (ImageParam per_row :
         {ImageParam(index), ImageParam(row_norms), ImageParam(row_steps), ImageParam(row_residuals)}) {
      per_row.set_estimates({{0, kRows}});
    }
    for (ImageParam per_center : {ImageParam(center_norms), ImageParam(center_steps), ImageParam(center_offsets)}) {
      per_center.set_estimates({{0, kCenters}});
    }
    for (auto* scalar : {&largest_norm, &largest_residual, &slack, &margin}) scalar->set_estimate(1);
    Func(output).set_estimates(sizes);
  }
};

class NearestWide : public WideKernel<NearestWide> {
 public:
  Output<Func> nearest{"nearest", {Int(32), Float(32), Float(32), Float(32)}, 1};

  void generate() {
    algorithms::NearestWide stages = algorithms::nearest_wide(inputs(), cpu::vector_lanes(get_target(), Float(32)));
    nearest(row) = stages.nearest(row);
    if (using_autoscheduler()) return estimate(nearest, {{0, 384}});
    cpu::schedule(stages, nearest, tiling(), get_target());
  }
};

class LowerBoundsWide : public WideKernel<LowerBoundsWide> {
 public:
  Output<Buffer<float, 3>> lower{"lower"};

  void generate() {
    algorithms::WideScores stages = algorithms::wide_scores(inputs());
    lower(lane, panel, row) = stages.lower(stages.score(lane, panel, row));
    lower.dim(0).set_extent(panel_size);
    cpu::schedule_lower_bounds(stages, lower, tiling(), get_target());
  }
};

class ScoresWide : public WideKernel<ScoresWide> {
 public:
  Output<Buffer<float, 3>> scores{"scores"};
  Output<Buffer<float, 2>> minima{"minima"};
  Output<Buffer<float, 1>> lowest{"lowest"};

  void generate() {
    algorithms::RankedScores stages = algorithms::ranked_scores(inputs());
    scores = stages.all;
    minima = stages.minima;
    lowest = stages.lowest;
    const Expr count = extent(lowest) / tile_rows * tile_rows;
    lowest.dim(0).set_extent(count);
    minima.dim(0).set_extent(panel_size).dim(1).set_extent(count);
    scores.dim(0).set_extent(panel_size).dim(1).set_stride(panel_size).dim(2).set_extent(count);

    if (using_autoscheduler()) {
      minima.set_estimates({{0, panel_size}, {0, 96}});
      lowest.set_estimates({{0, 96}});
      return estimate(scores, {{0, panel_size}, {0, 256 / panel_size}, {0, 96}});
    }
    cpu::schedule(stages, tiling(), get_target());
  }
};

class MarkWide : public WideKernel<MarkWide> {
 public:
  Input<Buffer<float, 1>> limits{"limits"};
  Output<Buffer<uint32_t, 2>> marks{"marks"};
  Output<Buffer<uint64_t, 1>> lanes{"lanes"};

  void generate() {
    algorithms::MarkedScores stages = algorithms::marked_scores(inputs(), limits);
    marks = stages.marks;
    lanes = stages.lanes;
    const Expr count = extent(lanes) / tile_rows * tile_rows;
    lanes.dim(0).set_extent(count);
    marks.dim(0).set_extent(panel_size).dim(1).set_stride(panel_size).set_extent(count);
    cpu::schedule(stages, tiling(), get_target());
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::NearestWide, nearest_wide)
HALIDE_REGISTER_GENERATOR(nearkit::LowerBoundsWide, lower_bounds_wide)
HALIDE_REGISTER_GENERATOR(nearkit::ScoresWide, scores_wide)
HALIDE_REGISTER_GENERATOR(nearkit::MarkWide, mark_wide)
