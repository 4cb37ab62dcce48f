#include "kernel_generator.h"
#include "schedules/cpu/prefetch_inputs.h"
#include "schedules/cpu/range.h"
#include "schedules/gpu/range.h"

namespace nearkit {

class ValueRange : public KernelGenerator<ValueRange> {
 public:
  Input<Buffer<void, 2>> rows{"rows"};
  Output<Buffer<int64_t, 0>> largest{"largest"}, finest{"finest"};

  void configure() { rows.set_type(type); }

  void generate() {
    algorithms::ValueRange stages = algorithms::value_range(rows);
    largest() = cast<int64_t>(stages.range()[0]);
    finest() = cast<int64_t>(stages.range()[1]);

    if (on_gpu()) return gpu::schedule(stages, largest, finest);
    cpu::schedule(stages, get_target());
    cpu::prefetch_in_order(get_pipeline(), rows);
  }
};

/// A few operations whose results tell IEEE arithmetic from what a device may offer in its place.
class Probe : public KernelGenerator<Probe> {
 public:
  Input<Buffer<double, 2>> operands{"operands"};
  Output<Buffer<double, 2>> results{"results"};

  void generate() {
    const Expr a = operands(0, row), b = operands(1, row), c = operands(2, row);
    results(col, row) = strict_float(mux(col, {a * b + c, (a + b) - b, a / b, sqrt(a), f64(f32(a) - f32(c))}));
    if (on_gpu()) gpu::spread(Func(results), row);
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::ValueRange, value_range)
HALIDE_REGISTER_GENERATOR(nearkit::Probe, probe)
