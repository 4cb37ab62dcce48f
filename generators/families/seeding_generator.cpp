#include "kernel_generator.h"
#include "schedules/cpu/seeding.h"

namespace nearkit {

class TileSavings : public KernelGenerator<TileSavings> {
 public:
  GeneratorParam<int> tile_rows{"tile", 32}, most_cols{"cols", 4};
  Input<Buffer<void, 2>> rows{"rows"};
  Input<Buffer<double, 1>> closest{"closest"}, weights{"weights"};
  Input<Buffer<int32_t, 2>> tiles{"tiles"};
  Input<Buffer<double, 1>> point{"point"};
  Input<double> scale{"scale"};
  Output<Buffer<double, 2>> nearer{"nearer"};
  Output<Buffer<int64_t, 0>> saved{"saved"};

  void configure() { rows.set_type(type); }

  void generate() {
    const algorithms::TiledRows inputs{rows, closest, weights, tiles, tile_rows, most_cols};
    algorithms::TileSavings stages = algorithms::tile_savings(inputs, point, scale);
    nearer = stages.nearer;
    saved = stages.saved;
    rows.dim(0).set_stride(Expr());
    cpu::schedule(stages, inputs, get_target());
  }
};

class MarkGains : public KernelGenerator<MarkGains> {
 public:
  Input<Buffer<float, 2>> lower{"lower"};
  Input<Buffer<double, 1>> closest{"closest"}, weights{"weights"};
  Input<double> frame_scale{"frame_scale"}, scale{"scale"};
  Output<Buffer<uint32_t, 2>> marks{"marks"};
  Output<Buffer<float, 1>> saved{"saved"};

  void generate() {
    algorithms::MarkedGains stages = algorithms::mark_gains({lower, closest, weights, frame_scale, scale});
    marks = stages.marks;
    saved = stages.saved;
    cpu::schedule(stages, get_target());
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::TileSavings, tile_savings)
HALIDE_REGISTER_GENERATOR(nearkit::MarkGains, mark_gains)
