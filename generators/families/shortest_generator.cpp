#include "kernel_generator.h"
#include "schedules/cpu/shortest.h"
#include "schedules/gpu/shortest.h"

namespace nearkit {

class ShortestDistances : public KernelGenerator<ShortestDistances> {
 public:
  GeneratorParam<int> tile_rows{"tile", 8}, panel_size{"panel", 4}, slots{"slots", 12};
  GeneratorParam<Type> key{"key", Int(64)};

  Input<Buffer<double, 2>> queries{"queries"}, candidates{"candidates"};
  Input<Buffer<int64_t, 2>> groups{"groups"};
  Input<int32_t> most_panels{"most_panels"};
  Input<Buffer<double, 1>> last_distances{"last_distances"};
  Input<Buffer<int32_t, 1>> last_positions{"last_positions"};
  Input<int32_t> resume{"resume"};
  Output<Func> shortest{"shortest", {Float(64), Int(32)}, 2};

  void generate() {
    algorithms::Shortest stages =
        algorithms::shortest_distances({queries, candidates, groups, most_panels, last_distances, last_positions,
                                        resume != 0, key, tile_rows, panel_size, slots});
    shortest(row, lane) = stages.shortest(row, lane);
    on_gpu() ? gpu::schedule(stages, shortest) : cpu::schedule(stages, shortest, tile_rows, get_target());
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::ShortestDistances, shortest_distances)
