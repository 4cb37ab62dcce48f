#include "kernel_generator.h"
#include "schedules/cpu/weigh.h"
#include "schedules/gpu/weigh.h"

namespace nearkit {

template <class Derived>
class WeighKernel : public KernelGenerator<Derived> {
 public:
  GeneratorParam<int> tile_rows{"tile", 8};

  GeneratorInput<Buffer<double, 2>> distances{"distances"};
  GeneratorInput<Buffer<int32_t, 2>> positions{"positions"};
  GeneratorInput<Buffer<double, 2>> values{"values"};
  GeneratorInput<double> power{"power"};

 protected:
  algorithms::WeighInputs inputs() { return {distances, positions, values, power}; }
};

class WeightedMeans : public WeighKernel<WeightedMeans> {
 public:
  Output<Buffer<double, 2>> means{"means"};

  void generate() {
    algorithms::WeightedMeans stages = algorithms::weighted_means(inputs());
    means(row, col) = stages.mean(row, col);
    on_gpu() ? gpu::schedule(stages, means) : cpu::schedule(stages, means, tile_rows);
  }
};

class WeightedVotes : public WeighKernel<WeightedVotes> {
 public:
  Input<double> slack{"slack"};
  Output<Buffer<double, 1>> winners{"winners"};

  void generate() {
    algorithms::WeightedVotes stages = algorithms::weighted_votes(inputs(), slack);
    winners(row) = stages.winner(row);
    on_gpu() ? gpu::schedule(stages, winners) : cpu::schedule(stages, winners, tile_rows);
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::WeightedMeans, weighted_means)
HALIDE_REGISTER_GENERATOR(nearkit::WeightedVotes, weighted_votes)
