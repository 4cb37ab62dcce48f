#include "kernel_generator.h"
#include "schedules/cpu/matrix.h"
#include "schedules/gpu/matrix.h"

namespace nearkit {

template <class Derived>
class MatrixKernel : public KernelGenerator<Derived> {
 public:
  GeneratorParam<int> lanes{"lanes", 8}, tile_rows{"tile", 4}, panel_size{"panel", 32};

  GeneratorInput<Buffer<double, 2>> rows{"rows"};
  GeneratorInput<Buffer<double, 3>> centers{"centers"};

 protected:
  algorithms::MatrixInputs inputs() {
    centers.dim(0).set_extent(panel_size);
    // A device also takes the panels side by side, as a plain transpose has them.
    if (!this->on_gpu()) centers.dim(1).set_stride(panel_size);
    return {rows, centers, lanes, panel_size};
  }

  void define(auto& distances, algorithms::DistanceMatrix stages) {
    distances = stages.distance;
    this->on_gpu() ? gpu::schedule(stages, stages.distance, tile_rows)
                   : cpu::schedule(stages, stages.distance, tile_rows, this->get_target());
  }
};

class DifferenceMatrix : public MatrixKernel<DifferenceMatrix> {
 public:
  Output<Buffer<double, 2>> distances{"distances"};

  void generate() { define(distances, algorithms::difference_matrix(inputs())); }
};

class ProductMatrix : public MatrixKernel<ProductMatrix> {
 public:
  Input<int32_t> cosine{"cosine"};
  Input<Buffer<double, 2>> row_norms{"row_norms"}, center_norms{"center_norms"};
  Output<Buffer<double, 2>> distances{"distances"};

  void generate() {
    define(distances, algorithms::product_matrix(inputs(), cosine != 0, row_norms, center_norms));
    if (!on_gpu()) Func(distances).specialize(cosine != 0);
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::DifferenceMatrix, difference_matrix)
HALIDE_REGISTER_GENERATOR(nearkit::ProductMatrix, product_matrix)
