#include "kernel.h"
#include "schedules/cpu/range.h"
#include "schedules/gpu/range.h"

namespace nearkit {

class ValueRange : public Kernel<ValueRange> {
 public:
  Input<Buffer<void, 2>> rows{"rows"};
  Output<Buffer<int64_t, 0>> largest{"largest"}, finest{"finest"};

  void configure() { rows.set_type(type); }

  void generate() {
    stages_ = algorithms::value_range(rows);
    largest() = cast<int64_t>(stages_.range()[0]);
    finest() = cast<int64_t>(stages_.range()[1]);
    start_at_zero({rows});
  }

  void schedule() { on_gpu() ? gpu::schedule(stages_, largest, finest) : cpu::schedule(stages_, get_target()); }

 private:
  algorithms::ValueRange stages_;
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::ValueRange, value_range)
