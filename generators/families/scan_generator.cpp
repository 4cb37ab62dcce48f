#include "kernel_generator.h"
#include "schedules/cpu/prefetch_inputs.h"
#include "schedules/cpu/scan.h"
#include "schedules/gpu/scan.h"

namespace nearkit {

class ScanTotals : public KernelGenerator<ScanTotals> {
 public:
  Input<Buffer<void, 1>> values{"values"};
  Output<Func> totals{"totals", 1};

  void configure() {
    values.set_type(type);
    totals.set_type({type, Int(64)});
  }

  void generate() {
    algorithms::ScanTotals stages = algorithms::scan_totals(values);
    totals(block) = stages.totals(block);

    if (on_gpu()) return gpu::schedule(stages, totals);
    cpu::schedule(stages, totals, vector_target());
    constexpr int kOneBlock = algorithms::kScanSegment * algorithms::kScanSegment;
    get_pipeline().add_custom_lowering_pass(new cpu::PrefetchInputs({"values"}, kOneBlock));
  }
};

class ScanSums : public KernelGenerator<ScanSums> {
 public:
  Input<Buffer<void, 1>> values{"values"}, offsets{"offsets"};
  Output<Buffer<void, 3>> sums{"sums"};

  void configure() {
    values.set_type(type);
    offsets.set_type(type);
    sums.set_type(type.value());
  }

  void generate() {
    algorithms::ScanSums stages = algorithms::scan_sums(values, offsets);
    sums = stages.sums;
    sums.dim(0).set_extent(algorithms::kScanSegment).dim(1).set_extent(algorithms::kScanSegment);
    on_gpu() ? gpu::schedule(stages, sums) : cpu::schedule(stages, sums, vector_target());
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::ScanTotals, scan_totals)
HALIDE_REGISTER_GENERATOR(nearkit::ScanSums, scan_sums)
