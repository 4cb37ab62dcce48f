#include "kernel_generator.h"
#include "schedules/cpu/bounds.h"

namespace nearkit {

class LoosenBounds : public KernelGenerator<LoosenBounds> {
 public:
  Input<Buffer<int32_t, 1>> labels{"labels"};
  Input<Buffer<float, 1>> center_shifts{"center_shifts"}, group_shifts{"group_shifts"};
  Output<Buffer<float, 1>> upper{"upper"};
  Output<Buffer<float, 2>> lower{"lower"};
  Output<Buffer<uint32_t, 1>> doubts{"doubts"};

  void generate() {
    algorithms::LoosenedBounds stages = algorithms::loosen_bounds(labels, center_shifts, group_shifts);
    upper = stages.upper;
    lower = stages.lower;
    doubts(row) = stages.doubts(row);
    cpu::schedule(stages, doubts, get_target());
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::LoosenBounds, loosen_bounds)
