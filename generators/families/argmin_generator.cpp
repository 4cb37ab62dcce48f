#include "kernel_generator.h"
#include "schedules/cpu/argmin.h"

namespace nearkit {

/// uint8 rows meet uint8 centers, and other rows float64 centers.
class Argmin : public KernelGenerator<Argmin> {
 public:
  Input<Buffer<void, 2>> rows{"rows"}, centers{"centers"};
  Output<Func> nearest{"nearest", 1};

  void configure() {
    const bool bytes = type.value() == UInt(8);
    rows.set_type(type);
    centers.set_type(bytes ? UInt(8) : Float(64));
    nearest.set_type({Int(32), bytes ? Int(32) : Float(64)});
  }

  void generate() { cpu::define_argmin(nearest, rows, centers, vector_target()); }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::Argmin, argmin)
