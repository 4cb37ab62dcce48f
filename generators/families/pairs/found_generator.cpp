#include "algorithms/pairs/found.h"
#include "kernel_generator.h"
#include "schedules/cpu/lists.h"
#include "schedules/gpu/lists.h"

namespace nearkit {

class ProductLimits : public KernelGenerator<ProductLimits> {
 public:
  Input<Buffer<double, 2>> products{"products"};
  Input<Buffer<float, 2>> row_terms{"row_terms"};
  Input<double> row_scale{"row_scale"}, center_scale{"center_scale"}, largest{"largest"}, underflow{"underflow"};
  Input<float> center_norm{"center_norm"};
  Output<Buffer<float, 1>> limits{"limits"};

  void generate() {
    using namespace algorithms;
    const Expr least = ieee::sub(clamp(products(extent(products) - 1, row), -largest, largest), underflow);
    // One scale at a time, as their product may overflow.
    limits(row) =
        product_limit(ieee::mul(ieee::mul(least, center_scale), row_scale), row_terms(row, int{kNorm}), center_norm);
    if (on_gpu()) gpu::spread(Func(limits), row);
  }
};

template <class Derived>
class KeepKernel : public KernelGenerator<Derived> {
 public:
  GeneratorInput<Buffer<int32_t, 1>> query_index{"query_index"}, row_index{"row_index"};
  GeneratorInput<Buffer<double, 1>> distances{"distances"};
  GeneratorInput<double> sign{"sign"};
  GeneratorInput<int64_t> first_row{"first_row"}, own_offset{"own_offset"};

 protected:
  algorithms::FoundPairs pairs() { return {query_index, row_index, distances, sign, first_row, own_offset}; }
};

class KeepNearest : public KeepKernel<KeepNearest> {
 public:
  Input<Buffer<int64_t, 1>> ends{"ends"};
  Input<int64_t> first{"first"};
  Input<Buffer<double, 2>> best_distances{"best_distances"};
  Input<Buffer<int64_t, 2>> best_indices{"best_indices"};
  Output<Func> next{"next", {Float(64), Int(64)}, 2};

  void generate() {
    algorithms::KeptNearest s = algorithms::keep_nearest(pairs(), ends, first, best_distances, best_indices);
    next = s.next;
    s.place.compute_root();
    for (Func stage : {s.stretch, s.ahead}) stage.compute_at(s.place, on_gpu() ? gpu::thread : row);
    if (!on_gpu()) return;
    gpu::spread(s.place, row);
    gpu::spread_entries(gpu::in_place(s.next).allow_race_conditions(), s.items);
  }
};

class KeepWithin : public KeepKernel<KeepWithin> {
 public:
  Input<double> limit{"limit"};
  Input<int64_t> base_rows{"base_rows"};
  Input<Buffer<int64_t, 1>> count{"count"};
  Output<Buffer<int64_t, 2>> records{"records"};
  Output<Buffer<int64_t, 1>> next_count{"next_count"};

  void generate() {
    algorithms::KeptWithin s = algorithms::keep_within(pairs(), limit, base_rows, count);
    records = s.records;
    next_count = s.next_count;
    s.kept.sums.compute_root().bound(col, 0, algorithms::kRunBlock);
    if (!on_gpu()) return cpu::schedule(s.kept);
    gpu::schedule(s.kept);
    gpu::spread_entries(gpu::in_place(s.records).allow_race_conditions().unroll(s.entries.x), s.entries.y);
    s.next_count.gpu_single_thread();
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::ProductLimits, product_limits)
HALIDE_REGISTER_GENERATOR(nearkit::KeepNearest, keep_nearest)
HALIDE_REGISTER_GENERATOR(nearkit::KeepWithin, keep_within)
