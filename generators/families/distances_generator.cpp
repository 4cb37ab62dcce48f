#include "kernel_generator.h"
#include "schedules/cpu/distances.h"
#include "schedules/cpu/shortlist.h"
#include "schedules/gpu/distances.h"

namespace nearkit {

template <algorithms::PairDistances (*Algorithm)(const algorithms::PairInputs&)>
class PairKernel : public KernelGenerator<PairKernel<Algorithm>> {
 public:
  GeneratorParam<int> lanes{"lanes", 8};

  GeneratorInput<Buffer<void, 2>> rows{"rows"};
  GeneratorInput<Buffer<int32_t, 1>> row_index{"row_index"};
  GeneratorInput<Buffer<double, 2>> centers{"centers"};
  GeneratorInput<Buffer<int32_t, 1>> center_index{"center_index"};
  GeneratorOutput<Buffer<double, 1>> distances{"distances"};

  void configure() { rows.set_type(this->type); }

  void generate() {
    // On a device, a list may end in entries with no center, whose distances mean nothing.
    const Expr wanted = this->on_gpu() ? center_index(min(row, extent(center_index) - 1)) >= 0 : Expr();
    algorithms::PairDistances stages = Algorithm({rows, row_index, centers, center_index, lanes, wanted});
    distances(row) = stages.distance(row);
    if (this->on_gpu()) return gpu::schedule(stages.sums, distances);
    cpu::schedule(stages, distances, rows, row_index, this->get_pipeline(), this->vector_target());
  }
};

using SquaredDistances = PairKernel<algorithms::squared_distances>;
using CosineDistances = PairKernel<algorithms::cosine_distances>;
using DotProducts = PairKernel<algorithms::dot_products>;

class UnitRows : public KernelGenerator<UnitRows> {
 public:
  Input<Buffer<void, 2>> rows{"rows"};
  Output<Buffer<double, 2>> unit{"unit"};
  Output<Buffer<double, 1>> lengths{"lengths"};

  void configure() { rows.set_type(type); }

  void generate() {
    algorithms::UnitRows stages = algorithms::unit_rows(rows);
    unit = stages.unit;
    lengths = stages.length;
    on_gpu() ? gpu::schedule(stages, unit, lengths) : cpu::schedule(stages, unit, lengths, vector_target());
  }
};

class NearestListed : public KernelGenerator<NearestListed> {
 public:
  GeneratorParam<int> tile_rows{"tile", 16}, most_cols{"cols", 4};
  Input<Buffer<void, 2>> rows{"rows"};
  Input<Buffer<int32_t, 2>> tiles{"tiles"};
  Input<Buffer<int32_t, 1>> candidates{"candidates"};
  Input<Buffer<double, 2>> centers{"centers"};
  Output<Func> nearest{"nearest", {Int(32), Float(64)}, 2};

  void configure() { rows.set_type(type); }

  void generate() {
    const algorithms::ShortlistInputs inputs{rows, tiles, candidates, centers, tile_rows, most_cols};
    algorithms::NearestListed stages = algorithms::nearest_listed(inputs);
    nearest(lane, block) = stages.nearest(lane, block);
    Func(nearest).output_buffers()[0].dim(0).set_extent(tile_rows);
    cpu::schedule(stages, nearest, inputs, vector_target());
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::SquaredDistances, squared_distances)
HALIDE_REGISTER_GENERATOR(nearkit::CosineDistances, cosine_distances)
HALIDE_REGISTER_GENERATOR(nearkit::DotProducts, dot_products)
HALIDE_REGISTER_GENERATOR(nearkit::UnitRows, unit_rows)
HALIDE_REGISTER_GENERATOR(nearkit::NearestListed, nearest_listed)
