#include "kernel.h"
#include "schedules/cpu/distances.h"
#include "schedules/gpu/distances.h"

namespace nearkit {

template <algorithms::PairDistances (*Algorithm)(const algorithms::PairInputs&)>
class PairKernel : public Kernel<PairKernel<Algorithm>> {
 public:
  GeneratorParam<int> lanes{"lanes", 8};

  GeneratorInput<Buffer<void, 2>> rows{"rows"};
  GeneratorInput<Buffer<int32_t, 1>> row_index{"row_index"};
  GeneratorInput<Buffer<double, 2>> centers{"centers"};
  GeneratorInput<Buffer<int32_t, 1>> center_index{"center_index"};
  GeneratorOutput<Buffer<double, 1>> distances{"distances"};

  void configure() { rows.set_type(this->type); }

  void generate() {
    stages_ = Algorithm({rows, row_index, centers, center_index, lanes});
    distances(row) = stages_.distance(row);
    this->start_at_zero({rows, row_index, centers, center_index, distances});
  }

  void schedule() {
    this->on_gpu() ? gpu::schedule(stages_.sums, distances) : cpu::schedule(stages_, distances, this->get_target());
  }

 private:
  algorithms::PairDistances stages_;
};

using SquaredDistances = PairKernel<algorithms::squared_distances>;
using CosineDistances = PairKernel<algorithms::cosine_distances>;
using DotProducts = PairKernel<algorithms::dot_products>;

class UnitRows : public Kernel<UnitRows> {
 public:
  Input<Buffer<void, 2>> rows{"rows"};
  Output<Buffer<double, 2>> unit{"unit"};
  Output<Buffer<double, 1>> lengths{"lengths"};

  void configure() { rows.set_type(type); }

  void generate() {
    stages_ = algorithms::unit_rows(rows);
    unit = stages_.unit;
    lengths = stages_.length;
    start_at_zero({rows, unit, lengths});
  }

  void schedule() {
    on_gpu() ? gpu::schedule(stages_, unit, lengths) : cpu::schedule(stages_, unit, lengths, get_target());
  }

 private:
  algorithms::UnitRows stages_;
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::SquaredDistances, squared_distances)
HALIDE_REGISTER_GENERATOR(nearkit::CosineDistances, cosine_distances)
HALIDE_REGISTER_GENERATOR(nearkit::DotProducts, dot_products)
HALIDE_REGISTER_GENERATOR(nearkit::UnitRows, unit_rows)
