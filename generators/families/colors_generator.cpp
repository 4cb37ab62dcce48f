#include "kernel_generator.h"
#include "schedules/cpu/colors.h"
#include "schedules/gpu/colors.h"

namespace nearkit {

class ColorPoints : public KernelGenerator<ColorPoints> {
 public:
  GeneratorParam<bool> lab{"lab", false};

  Input<Buffer<uint32_t, 1>> colors{"colors"};
  Input<Buffer<double, 1>> light{"light"};
  Output<Buffer<float, 2>> points{"points"};

  void generate() {
    algorithms::ColorPoints stages = algorithms::color_points(colors, light, lab);
    points = stages.points;
    on_gpu() ? gpu::schedule(stages) : cpu::schedule(stages, get_target());
  }
};

class NearestColor : public KernelGenerator<NearestColor> {
 public:
  GeneratorParam<int> tile_rows{"tile", 8};

  Input<Buffer<float, 2>> points{"points"};
  Input<Buffer<double, 2>> centers{"centers"};
  Input<Buffer<int32_t, 1>> candidates{"candidates"};
  Output<Func> nearest{"nearest", {Int(32), Float(64)}, 1};

  void generate() {
    algorithms::NearestColor stages = algorithms::nearest_color(points, centers, candidates);
    nearest(row) = {cast<int32_t>(stages.best(row)[0]), stages.best(row)[1]};
    on_gpu() ? gpu::schedule(stages, nearest) : cpu::schedule(stages, nearest, tile_rows, get_target());
  }
};

class ColorSums : public KernelGenerator<ColorSums> {
 public:
  Input<Buffer<float, 2>> points{"points"};
  Input<Buffer<uint32_t, 1>> weights{"weights"};
  Input<Buffer<int32_t, 1>> labels{"labels"};
  Input<int32_t> label_count{"label_count"};
  Output<Buffer<int64_t, 2>> sums{"sums"};

  void generate() {
    algorithms::ColorSums stages = algorithms::color_sums(points, weights, labels, label_count);
    sums = stages.sums;
    sums.dim(0).set_extent(5);
    on_gpu() ? gpu::schedule(stages) : cpu::schedule(stages);
  }
};

class DiffuseErrors : public KernelGenerator<DiffuseErrors> {
 public:
  GeneratorParam<int> tile_rows{"tile", 32};

  Input<Buffer<int64_t, 2>> points{"points"};
  Input<Buffer<int16_t, 3>> errors{"errors"};
  Input<int32_t> step{"step"};
  Input<Buffer<int64_t, 1>> palette{"palette"};
  Input<Buffer<int16_t, 2>> weights{"weights"};
  Input<Buffer<int32_t, 1>> norms{"norms"};
  Input<int32_t> first_opaque{"first_opaque"}, clear{"clear"};
  Input<int32_t> strongest{"strongest"}, slope{"slope"}, least{"least"}, limit{"limit"};
  Output<Func> chosen{"chosen", {Int(32), Int(16), Int(16), Int(16), Int(16)}, 1};

  void generate() {
    algorithms::Diffusion stages = algorithms::diffuse_errors(
        {points, errors, step, palette, weights, norms, first_opaque, clear, strongest, slope, least, limit});
    chosen(row) = stages.chosen(row);
    weights.dim(1).set_stride(4);
    cpu::schedule(stages, chosen, tile_rows, get_target());
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::ColorPoints, color_points)
HALIDE_REGISTER_GENERATOR(nearkit::NearestColor, nearest_color)
HALIDE_REGISTER_GENERATOR(nearkit::ColorSums, color_sums)
HALIDE_REGISTER_GENERATOR(nearkit::DiffuseErrors, diffuse_errors)
