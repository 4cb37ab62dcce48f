#include "kernel_generator.h"
#include "schedules/cpu/narrow.h"

namespace nearkit {

template <class Derived>
class NarrowKernel : public KernelGenerator<Derived> {
 public:
  GeneratorParam<algorithms::Form> form{
      "form",
      algorithms::Form::products,
      {{"products", algorithms::Form::products}, {"differences", algorithms::Form::differences}}};
  GeneratorParam<int> tile_rows{"tile", 32}, panel_size{"panel", 8};

  GeneratorInput<Buffer<float, 2>> columns{"columns"}, centers{"centers"};
  GeneratorInput<Buffer<float, 1>> center_norms{"center_norms"};
  GeneratorInput<float> slack{"slack"}, margin{"margin"};

 protected:
  algorithms::NarrowInputs inputs() { return {columns, centers, center_norms, slack, margin, form}; }
};

class NearestNarrow : public NarrowKernel<NearestNarrow> {
 public:
  Output<Func> nearest{"nearest", {Int(32), Float(32), Float(32), Float(32)}, 1};

  void generate() {
    algorithms::NearestNarrow stages = algorithms::nearest_narrow(inputs(), panel_size);
    nearest(row) = stages.nearest(row);

    if (using_autoscheduler()) {
      columns.set_estimates({{0, 512}, {0, 8}});
      centers.set_estimates({{0, 8}, {0, 64}});
      center_norms.set_estimates({{0, 64}});
      for (auto* scalar : {&slack, &margin}) scalar->set_estimate(1);
      nearest.set_estimates({{0, 512}});
      return;
    }
    cpu::schedule(stages, nearest, tile_rows, get_target());
  }
};

class LowerBoundsNarrow : public NarrowKernel<LowerBoundsNarrow> {
 public:
  Output<Buffer<float, 2>> lower{"lower"};

  void generate() {
    algorithms::NarrowScores stages = algorithms::narrow_scores(inputs());
    lower(row, center) = stages.lower(stages.score(row, center));
    cpu::schedule_lower_bounds(stages, lower, tile_rows, panel_size, get_target());
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::NearestNarrow, nearest_narrow)
HALIDE_REGISTER_GENERATOR(nearkit::LowerBoundsNarrow, lower_bounds_narrow)
