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
    stages_ = algorithms::weighted_means(inputs());
    means(row, col) = stages_.mean(row, col);
  }

  void schedule() { on_gpu() ? gpu::schedule(stages_, means) : cpu::schedule(stages_, means, tile_rows); }

 private:
  algorithms::WeightedMeans stages_;
};

class WeightedVotes : public WeighKernel<WeightedVotes> {
 public:
  Input<double> slack{"slack"};
  Output<Buffer<double, 1>> winners{"winners"};

  void generate() {
    stages_ = algorithms::weighted_votes(inputs(), slack);
    winners(row) = stages_.winner(row);
  }

  void schedule() { on_gpu() ? gpu::schedule(stages_, winners) : cpu::schedule(stages_, winners, tile_rows); }

 private:
  algorithms::WeightedVotes stages_;
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::WeightedMeans, weighted_means)
HALIDE_REGISTER_GENERATOR(nearkit::WeightedVotes, weighted_votes)
