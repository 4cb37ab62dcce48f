#include "kernel_generator.h"
#include "schedules/cpu/models.h"
#include "schedules/gpu/models.h"

namespace nearkit {

class LabelProbabilities : public KernelGenerator<LabelProbabilities> {
 public:
  GeneratorParam<int> lanes{"lanes", 8}, tile_labels{"tile", 4};

  Input<Buffer<double, 2>> rows{"rows"}, centers{"centers"};
  Input<Buffer<int32_t, 3>> candidates{"candidates"};
  Output<Buffer<double, 2>> probabilities{"probabilities"};
  Output<Buffer<int32_t, 1>> best{"best"};

  void generate() {
    algorithms::LabelProbabilities stages = algorithms::label_probabilities({rows, centers, candidates, lanes});
    probabilities(label, row) = stages.probability(label, row);
    best(row) = stages.best(row);
    probabilities.dim(0).set_extent(extent(candidates, 1));
    best.dim(0).set_extent(extent(probabilities, 1));
    on_gpu() ? gpu::schedule(stages, probabilities, best)
             : cpu::schedule(stages, probabilities, tile_labels, get_target());
  }
};

class GatherRows : public KernelGenerator<GatherRows> {
 public:
  Input<Buffer<uint8_t, 3>> bytes{"bytes"};
  Input<Buffer<int32_t, 1>> index{"index"};
  Output<Buffer<uint8_t, 3>> out{"out"};

  void generate() {
    out(byte_index, col, row) = algorithms::gathered_byte(bytes, index);
    on_gpu() ? gpu::schedule_gather(out) : cpu::schedule_gather(out, extent(out));
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::LabelProbabilities, label_probabilities)
HALIDE_REGISTER_GENERATOR(nearkit::GatherRows, gather_rows)
