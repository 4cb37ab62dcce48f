#include "kernel_generator.h"
#include "schedules/cpu/assign_aggregate.h"

namespace nearkit {

class AssignAggregate : public KernelGenerator<AssignAggregate> {
 public:
  GeneratorParam<int> tile_rows{"tile", 32}, panel_size{"panel", 4};

  Input<Buffer<float, 2>> columns{"columns"};
  Input<int32_t> count{"count"};
  Input<Buffer<float, 1>> origin{"origin"};
  Input<float> scale{"scale"};
  Input<Buffer<float, 2>> centers{"centers"};
  Input<Buffer<float, 1>> center_norms{"center_norms"};
  Input<float> slack{"slack"}, margin{"margin"};
  Input<Buffer<double, 1>> units{"units"};
  Output<Func> nearest{"nearest", {Int(32), Float(32), Float(32), Float(32)}, 1};
  Output<Buffer<int64_t, 3>> sums{"sums"};
  Output<Buffer<int64_t, 1>> counts{"counts"};

  void generate() {
    Func centered("centered");
    // LLVM would add the origin to each center instead, even past strict_float, and that rounding is outside the
    // bounds. It cannot see through bits joined with a zero that it does not know.
    centered(row, col) =
        reinterpret<float>(reinterpret<int32_t>(columns(row, col) * scale - origin(col)) | min(count, 0));
    algorithms::AssignAggregate stages =
        algorithms::assign_aggregate({centered, centers, center_norms, slack, margin, algorithms::Form::differences},
                                     panel_size, columns, units, count);
    nearest = stages.nearest;
    sums = stages.sums;
    counts = stages.counts;
    columns.dim(0).set_extent(extent(columns) / tile_rows.value() * tile_rows.value());
    sums.dim(2).set_extent(clamp(extent(sums, 2), 1, algorithms::kMaxFusedCenters));
    cpu::schedule(stages, tile_rows, get_target());
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::AssignAggregate, assign_aggregate)
