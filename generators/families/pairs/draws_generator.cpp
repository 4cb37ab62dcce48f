#include "kernel_generator.h"
#include "schedules/cpu/lists.h"
#include "schedules/gpu/draws.h"

namespace nearkit {

template <class Derived>
class SamplingKernel : public KernelGenerator<Derived> {
 public:
  GeneratorInput<Buffer<double, 1>> closest{"closest"}, weights{"weights"};
  GeneratorInput<double> scale{"scale"};

 protected:
  algorithms::Sampled sampled() { return {closest, weights, scale}; }
};

/// The sampling weights before they are rounded, whose range decides the scale.
class WeighRows : public SamplingKernel<WeighRows> {
 public:
  Output<Buffer<double, 1>> products{"products"};

  void generate() {
    products(row) = strict_float(closest(row) * weights(row) * scale);
    if (on_gpu()) gpu::spread(Func(products), row);
  }
};

class SamplingSums : public SamplingKernel<SamplingSums> {
 public:
  Output<Buffer<int64_t, 2>> sums{"sums"};

  void generate() {
    algorithms::RunningSums stages =
        algorithms::running_sums([&](const Expr& i) { return sampled().weight_at(i); }, extent(closest));
    sums = stages.sums;
    sums.dim(0).set_extent(algorithms::kRunBlock);
    on_gpu() ? gpu::schedule(stages) : cpu::schedule(stages);
  }
};

class DrawRows : public SamplingKernel<DrawRows> {
 public:
  Input<Buffer<int64_t, 1>> sums{"sums"};
  Input<uint64_t> random{"random"};
  Input<int64_t> total{"total"}, before{"before"};
  Output<Buffer<int32_t, 1>> index{"index"};
  Output<Func> drawn{"drawn", {Float(64), Float(64), Int(64)}, 1};

  void generate() {
    algorithms::Draws stages = algorithms::draw_rows(sampled(), sums, random, total, before);
    index = stages.index;
    drawn = stages.drawn;
    if (on_gpu()) gpu::schedule(stages);
  }
};

class AddSavings : public SamplingKernel<AddSavings> {
 public:
  GeneratorParam<int> bins{"bins", 32};
  Input<Buffer<int32_t, 1>> row_index{"row_index"}, slot_index{"slot_index"};
  Input<Buffer<double, 1>> distances{"distances"};
  Input<Buffer<int32_t, 1>> taken{"taken"};
  Output<Buffer<int64_t, 2>> savings{"savings"};

  void generate() {
    const algorithms::GainUpdate stages =
        algorithms::add_savings(sampled(), {row_index, slot_index, distances}, taken, bins);
    savings = stages.out;
    if (on_gpu()) gpu::spread_entries(gpu::in_place(stages.out).atomic(), stages.pairs);
  }
};

class AcceptSeed : public KernelGenerator<AcceptSeed> {
 public:
  Input<Buffer<int32_t, 1>> row_index{"row_index"}, slot_index{"slot_index"};
  Input<Buffer<double, 1>> distances{"distances"};
  Input<Buffer<int64_t, 1>> status{"status"};
  Input<int32_t> row_count{"row_count"};
  Output<Buffer<double, 1>> closest{"closest"};

  void generate() {
    const algorithms::GainUpdate stages =
        algorithms::accept_seed({row_index, slot_index, distances}, status, row_count);
    closest = stages.out;
    if (on_gpu()) gpu::spread_entries(gpu::in_place(stages.out).allow_race_conditions(), stages.pairs);
  }
};

class NextRound : public KernelGenerator<NextRound> {
 public:
  GeneratorParam<int> slots{"slots", 128}, bins{"bins", 32};
  Input<Buffer<double, 1>> distances{"distances"};
  Input<Buffer<int32_t, 1>> taken{"taken"}, winners{"winners"};
  Input<Buffer<int64_t, 1>> status{"status"};
  Input<Buffer<double, 1>> weights{"weights"};
  Input<Buffer<int64_t, 1>> drawn{"drawn"};
  Input<Buffer<double, 2>> between{"between"};
  Input<Buffer<int64_t, 2>> savings{"savings"};
  Input<double> scale{"scale"};
  Input<int32_t> candidates{"candidates"};
  Input<int64_t> first_seeds{"first_seeds"}, k{"k"}, least_total{"least_total"};
  Output<Func> state{"state", {Float(64), Int(32), Int(32), Int(64)}, 1};

  void generate() {
    algorithms::NextRound stages =
        algorithms::next_round({distances, taken, winners, status, weights, drawn, between, savings, scale, candidates,
                                first_seeds, k, least_total, slots, bins});
    state = stages.state;
    stages.state.bound(row, 0, slots);
    if (on_gpu()) return gpu::schedule(stages, slots);
    for (Func stage : {stages.saving, stages.best, stages.accepted}) stage.compute_root();
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::WeighRows, weigh_rows)
HALIDE_REGISTER_GENERATOR(nearkit::SamplingSums, sampling_sums)
HALIDE_REGISTER_GENERATOR(nearkit::DrawRows, draw_rows)
HALIDE_REGISTER_GENERATOR(nearkit::AddSavings, add_savings)
HALIDE_REGISTER_GENERATOR(nearkit::AcceptSeed, accept_seed)
HALIDE_REGISTER_GENERATOR(nearkit::NextRound, next_round)
