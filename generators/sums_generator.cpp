#include "kernel.h"
#include "schedules/cpu/sums.h"
#include "schedules/gpu/sums.h"

namespace nearkit {

class Aggregate : public Kernel<Aggregate> {
 public:
  GeneratorParam<bool> weighted{"weighted", false};

  Input<Buffer<void, 2>> rows{"rows"};
  Input<Buffer<int32_t, 1>> index{"index"}, labels{"labels"}, times{"times"};
  Input<Buffer<double, 1>> weights{"weights"}, units{"units"};
  Input<double> factor{"factor"};
  Input<int32_t> label_count{"label_count"};
  Output<Buffer<int64_t, 3>> sums{"sums"};
  Output<Buffer<int64_t, 1>> counts{"counts"};

  void configure() { rows.set_type(type); }

  void generate() {
    const auto used_weights = weighted ? std::optional<ImageParam>(weights) : std::nullopt;
    stages_ = algorithms::aggregate({rows, index, labels, times, used_weights, units, factor, label_count});
    sums = stages_.sums;
    counts = stages_.counts;
    start_at_zero({rows, index, labels, times, weights, units, sums, counts});
  }

  void schedule() {
    on_gpu() ? gpu::schedule(stages_, label_count) : cpu::schedule(stages_, rows, units, get_target());
  }

 private:
  algorithms::Aggregate stages_;
};

class Score : public Kernel<Score> {
 public:
  GeneratorParam<bool> weighted{"weighted", false};

  Input<Buffer<double, 1>> distances{"distances"};
  Input<Buffer<int32_t, 1>> times{"times"};
  Input<Buffer<double, 1>> weights{"weights"}, units{"units"};
  Input<double> factor{"factor"};
  Output<Buffer<int64_t, 1>> total{"total"};

  void generate() {
    const auto used_weights = weighted ? std::optional<ImageParam>(weights) : std::nullopt;
    stages_ = algorithms::score(distances, times, used_weights, units, factor);
    total = stages_.total;
    start_at_zero({distances, times, weights, units, total});
  }

  void schedule() { on_gpu() ? gpu::schedule(stages_) : cpu::schedule(stages_, get_target()); }

 private:
  algorithms::Score stages_;
};

class Quotients : public Kernel<Quotients> {
 public:
  Input<Buffer<int64_t, 3>> sums{"sums"};
  Input<Buffer<int32_t, 1>> index{"index"};
  Input<Buffer<double, 1>> units{"units"}, divisors_high{"divisors_high"}, divisors_low{"divisors_low"};
  Output<Func> quotients{"quotients", {Float(64), Float(64)}, 2};

  void generate() {
    stages_ = algorithms::quotients(sums, index, units, divisors_high, divisors_low);
    quotients(col, row) = stages_.quotient(col, row);
    start_at_zero({sums, index, units, divisors_high, divisors_low, first_buffer(quotients)});
  }

  void schedule() { on_gpu() ? gpu::schedule(stages_, quotients) : cpu::schedule(stages_, quotients, get_target()); }

 private:
  algorithms::Quotients stages_;
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::Aggregate, aggregate)
HALIDE_REGISTER_GENERATOR(nearkit::Score, score)
HALIDE_REGISTER_GENERATOR(nearkit::Quotients, quotients)
