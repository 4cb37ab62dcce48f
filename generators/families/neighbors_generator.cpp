#include "kernel_generator.h"
#include "schedules/cpu/nodes.h"
#include "schedules/cpu/wide.h"

namespace nearkit {

class NodeDistances : public KernelGenerator<NodeDistances> {
 public:
  GeneratorParam<bool> boxes{"boxes", false};
  GeneratorParam<int> fanout{"fanout", 16};

  Input<Buffer<void, 3>> nodes{"nodes"};
  Input<Buffer<int32_t, 1>> node_index{"node_index"};
  Input<Buffer<double, 2>> queries{"queries"};
  Input<Buffer<int32_t, 1>> query_index{"query_index"};
  Input<Buffer<double, 1>> limits{"limits"};
  Output<Buffer<double, 2>> distances{"distances"};
  Output<Buffer<uint32_t, 1>> near{"near"};

  void configure() { nodes.set_type(type); }

  void generate() {
    algorithms::NodeDistances stages =
        algorithms::node_distances({nodes, node_index, queries, query_index, limits, boxes, fanout});
    distances = stages.distance;
    near = stages.near;
    nodes.dim(1).set_stride(fanout);
    distances.dim(0).set_extent(fanout).dim(1).set_stride(fanout).set_extent(extent(near));
    cpu::schedule(stages, get_target());
  }
};

class ColumnMinima : public KernelGenerator<ColumnMinima> {
 public:
  Input<Buffer<float, 2>> scores{"scores"};
  Input<Buffer<float, 1>> offsets{"offsets"};
  Output<Buffer<float, 1>> minima{"minima"};

  void generate() {
    algorithms::ColumnMinima stages = algorithms::column_minima(scores, offsets);
    minima = stages.minima;
    cpu::schedule(stages, get_target());
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::NodeDistances, node_distances)
HALIDE_REGISTER_GENERATOR(nearkit::ColumnMinima, column_minima)
