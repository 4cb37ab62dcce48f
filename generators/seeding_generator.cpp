#include "kernel_generator.h"
#include "schedules/cpu/seeding.h"

namespace nearkit {

/// One round of k-means++ on narrow rows, which come transposed.
class SeedUpdate : public KernelGenerator<SeedUpdate> {
 public:
  GeneratorParam<int> tile_rows{"tile", 64};

  Input<Buffer<void, 2>> rows{"rows"};
  Input<Buffer<double, 2>> centers{"centers"};
  Input<Buffer<double, 1>> weights{"weights"};
  Input<double> scale{"scale"};
  Input<int32_t> block_rows{"block_rows"};
  Output<Buffer<double, 1>> closest{"closest"};
  Output<Buffer<int64_t, 2>> potentials{"potentials"};

  void configure() { rows.set_type(type); }

  void generate() {
    to_seed_ = algorithms::narrow_distances(rows, centers);
    to_candidates_ = algorithms::narrow_distances(rows, centers);
    stages_ = algorithms::seed_update(to_seed_.distance, to_candidates_.distance, weights, scale,
                                      Expr(block_rows) / tile_rows.value() * tile_rows.value());
    closest = stages_.closest;
    potentials = stages_.potential;
  }

  void schedule() { cpu::schedule(stages_, to_seed_, to_candidates_, tile_rows, get_target()); }

 private:
  algorithms::NarrowDistances to_seed_, to_candidates_;
  algorithms::SeedUpdate stages_;
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::SeedUpdate, seed_update)
