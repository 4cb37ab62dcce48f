// The base of every generator.
#pragma once

#include <Halide.h>

#include <initializer_list>

#include "schedules/gpu/strict_ptx.h"

namespace nearkit {

using namespace Halide;

template <class Derived>
class Kernel : public Generator<Derived> {
 public:
  /// The element type of the kernel's first input, from the kernel table.
  GeneratorParam<Type> type{"type", Float(32)};

 protected:
  [[nodiscard]] bool on_gpu() const { return this->get_target().has_gpu_feature(); }

  Pipeline build_pipeline() override {
    Pipeline built = Generator<Derived>::build_pipeline();
    if (this->get_target().has_feature(Target::CUDA)) built.add_custom_lowering_pass(new gpu::StrictPtx);
    return built;
  }

  /// The runtime numbers every dimension from 0. Saying so spares the generated code its offsets.
  static void start_at_zero(std::initializer_list<OutputImageParam> buffers) {
    for (OutputImageParam buffer : buffers) {
      for (int d = 0; d < buffer.dimensions(); ++d) buffer.dim(d).set_min(0);
    }
  }

  /// The buffer whose shape all the buffers of a tuple share.
  static OutputImageParam first_buffer(const Func& output) { return output.output_buffers()[0]; }
};

}  // namespace nearkit
