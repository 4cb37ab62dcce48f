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
    stages_ = algorithms::value_range(rows);
    largest() = cast<int64_t>(stages_.range()[0]);
    finest() = cast<int64_t>(stages_.range()[1]);
  }

  void schedule() {
    if (on_gpu()) return gpu::schedule(stages_, largest, finest);
    cpu::schedule(stages_, get_target());
    cpu::prefetch_in_order(get_pipeline(), rows);
  }

 private:
  algorithms::ValueRange stages_;
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::ValueRange, value_range)
