// The base of every generator.
#pragma once

#include <Halide.h>

#include "brief_checks.h"
#include "schedules/gpu/strict_ptx.h"

namespace nearkit {

using namespace Halide;

template <class Derived>
class KernelGenerator : public Generator<Derived> {
 public:
  /// The element type of the kernel's first input, from the kernel table.
  GeneratorParam<Type> type{"type", Float(32)};
  /// The float32 values in the vectors of a schedule that takes vector_target(), or 0 for those of one register.
  GeneratorParam<int> width{"width", 0};

 protected:
  [[nodiscard]] Target vector_target() const {
    Target sized = this->get_target();
    if (width > 0) sized.vector_bits = 32 * width;
    return sized;
  }

  [[nodiscard]] bool on_gpu() const { return this->get_target().has_gpu_feature(); }

  Pipeline build_pipeline() override {
    Pipeline built = Generator<Derived>::build_pipeline();
    start_buffers_at_zero();
    if (this->get_target().has_feature(Target::CUDA)) built.add_custom_lowering_pass(new gpu::StrictPtx);
    if (!on_gpu() && !this->get_target().has_feature(Target::Debug)) built.add_custom_lowering_pass(new BriefChecks);
    return built;
  }

 private:
  /// The runtime numbers every dimension from 0. Saying so spares the generated code its offsets.
  void start_buffers_at_zero() {
    for (const auto& argument : this->arginfos()) {
      if (argument.kind == Internal::ArgInfoKind::Scalar) continue;
      // The buffers of a tuple all have the shape of the first.
      Parameter buffer = argument.dir == Internal::ArgInfoDirection::Input
                             ? this->input_parameter(argument.name)[0]
                             : this->output_func(argument.name)[0].output_buffers()[0].parameter();
      for (int d = 0; d < buffer.dimensions(); ++d) buffer.set_min_constraint(d, 0);
    }
  }
};

}  // namespace nearkit
