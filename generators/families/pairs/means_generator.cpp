#include "kernel_generator.h"
#include "schedules/gpu/means.h"

namespace nearkit {

class NextCenters : public KernelGenerator<NextCenters> {
 public:
  GeneratorParam<bool> cosine{"cosine", false};
  Input<Buffer<int64_t, 3>> sums{"sums"};
  Input<Buffer<double, 2>> units{"units"}, weight_units{"weight_units"};
  Input<Buffer<double, 2>> centers{"centers"};
  Input<int32_t> weighted{"weighted"};
  Input<double> factor{"factor"}, least_length{"least_length"};
  Output<Func> masses{"masses", {Float(64), Float(64)}, 1};
  Output<Buffer<double, 2>> next{"next"};

  void generate() {
    algorithms::NextCenters stages =
        algorithms::next_centers({sums, units, weight_units, centers, weighted != 0, factor, least_length, cosine});
    masses = stages.masses;
    next = stages.next;
    if (on_gpu()) return gpu::schedule(stages, cosine);
    if (cosine) stages.mean.compute_root();
  }
};

class KeepLedger : public KernelGenerator<KeepLedger> {
 public:
  GeneratorParam<int> lanes{"lanes", 8};
  Input<Buffer<int64_t, 3>> sums{"sums"};
  Input<Buffer<double, 1>> masses{"masses"};
  Input<Buffer<double, 2>> next{"next"}, centers{"centers"};
  Input<Buffer<double, 2>> points{"points"}, previous{"previous"};
  Input<Buffer<double, 1>> roundings{"roundings"};
  Input<int32_t> cosine{"cosine"};
  Output<Buffer<double, 2>> ledger{"ledger"};
  Output<Buffer<double, 2>> totals{"totals"};

  void generate() {
    algorithms::Ledger stages =
        algorithms::keep_ledger({sums, masses, next, centers, points, previous, roundings, cosine != 0, lanes});
    ledger = stages.ledger;
    totals = stages.totals;
    ledger.dim(0).set_extent(int{algorithms::kLedgerFields}).dim(1).set_stride(int{algorithms::kLedgerFields});
    totals.dim(0).set_extent(int{algorithms::kSummedFields});
    if (on_gpu()) gpu::schedule(stages);
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::NextCenters, next_centers)
HALIDE_REGISTER_GENERATOR(nearkit::KeepLedger, keep_ledger)
