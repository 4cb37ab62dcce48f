#include "kernel_generator.h"
#include "schedules/cpu/prefetch_inputs.h"
#include "schedules/cpu/sums.h"
#include "schedules/gpu/sums.h"

namespace nearkit {

class Aggregate : public KernelGenerator<Aggregate> {
 public:
  GeneratorParam<bool> weighted{"weighted", false};
  GeneratorParam<algorithms::Entry> entry{"entry",
                                          algorithms::Entry::counted,
                                          {{"counted", algorithms::Entry::counted},
                                           {"single", algorithms::Entry::single},
                                           {"move", algorithms::Entry::move},
                                           {"bundle", algorithms::Entry::bundle}}};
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
    algorithms::Aggregate stages =
        algorithms::aggregate({rows, index, labels, times, used_weights, units, factor, label_count, entry});
    sums = stages.sums;
    counts = stages.counts;

    if (entry == algorithms::Entry::bundle) {
      cpu::schedule_bundles(stages, rows, units, vector_target());
      return get_pipeline().add_custom_lowering_pass(new cpu::PrefetchAhead("index", cpu::kRowsAhead));
    }
    cpu::schedule(stages, rows, units, weighted, vector_target());
    // The schedule itself fetches wide rows ahead.
    constexpr int kNarrowLines = 3;
    if (entry == algorithms::Entry::move)
      get_pipeline().add_custom_lowering_pass(
          new cpu::PrefetchListed(rows, index, stages.sums, stages.entries, 1, kNarrowLines));
    // Single rows mostly come one after another.
    const int ahead = 2048 / type.value().bytes();
    if (entry == algorithms::Entry::single)
      get_pipeline().add_custom_lowering_pass(new cpu::PrefetchInputs({"rows"}, ahead));
  }
};

class MoveRows : public KernelGenerator<MoveRows> {
 public:
  GeneratorParam<bool> weighted{"weighted", false};
  Input<Buffer<void, 2>> rows{"rows"};
  Input<Buffer<int32_t, 1>> labels{"labels"}, previous{"previous"};
  Input<Buffer<double, 1>> weights{"weights"};
  Input<Buffer<int32_t, 1>> sizes{"sizes"};
  Input<Buffer<double, 2>> units{"units"}, weight_units{"weight_units"};
  Input<double> factor{"factor"};
  Input<int32_t> label_count{"label_count"};
  Output<Buffer<int64_t, 3>> sums{"sums"};

  void configure() { rows.set_type(type); }

  void generate() {
    const auto used_weights = weighted ? std::optional<ImageParam>(weights) : std::nullopt;
    algorithms::MovedRows stages =
        algorithms::move_rows({rows, labels, previous, used_weights, sizes, units, weight_units, factor, label_count});
    sums = stages.sums;
    if (on_gpu()) gpu::schedule(stages);
  }
};

class Score : public KernelGenerator<Score> {
 public:
  GeneratorParam<bool> weighted{"weighted", false}, counted{"counted", true};
  Input<Buffer<double, 1>> distances{"distances"};
  Input<Buffer<int32_t, 1>> times{"times"};
  Input<Buffer<double, 1>> weights{"weights"}, units{"units"};
  Input<double> factor{"factor"};
  Output<Buffer<int64_t, 1>> total{"total"};

  void generate() {
    const auto used_weights = weighted ? std::optional<ImageParam>(weights) : std::nullopt;
    algorithms::Score stages = algorithms::score(distances, counted ? std::optional<ImageParam>(times) : std::nullopt,
                                                 used_weights, units, factor);
    total = stages.total;
    on_gpu() ? gpu::schedule(stages) : cpu::schedule(stages, vector_target());
  }
};

class Quotients : public KernelGenerator<Quotients> {
 public:
  Input<Buffer<int64_t, 3>> sums{"sums"};
  Input<Buffer<int32_t, 1>> index{"index"};
  Input<Buffer<double, 1>> units{"units"}, divisors_high{"divisors_high"}, divisors_low{"divisors_low"};
  Output<Func> quotients{"quotients", {Float(64), Float(64)}, 2};

  void generate() {
    algorithms::Quotients stages = algorithms::quotients(sums, index, units, divisors_high, divisors_low);
    quotients(col, row) = stages.quotient(col, row);
    cpu::schedule(stages, quotients, vector_target());
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::Aggregate, aggregate)
HALIDE_REGISTER_GENERATOR(nearkit::MoveRows, move_rows)
HALIDE_REGISTER_GENERATOR(nearkit::Score, score)
HALIDE_REGISTER_GENERATOR(nearkit::Quotients, quotients)
