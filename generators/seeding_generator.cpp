#include "kernel_generator.h"
#include "schedules/cpu/seeding.h"
#include "schedules/gpu/seeding.h"

namespace nearkit {

/// One round of k-means++ on narrow rows.
template <class Derived>
class SeedRound : public KernelGenerator<Derived> {
 public:
  GeneratorInput<Buffer<void, 2>> rows{"rows"};
  GeneratorInput<Buffer<double, 2>> centers{"centers"};
  GeneratorInput<Buffer<double, 1>> weights{"weights"};
  GeneratorInput<double> scale{"scale"};
  GeneratorInput<int32_t> block_rows{"block_rows"};
  GeneratorOutput<Buffer<double, 1>> closest{"closest"};
  GeneratorOutput<Buffer<int64_t, 2>> potentials{"potentials"};

  void configure() { rows.set_type(this->type); }

 protected:
  void define(bool transposed, const Expr& rows_in_block) {
    to_seed_ = algorithms::narrow_distances(rows, centers, transposed);
    to_candidates_ = algorithms::narrow_distances(rows, centers, transposed);
    stages_ = algorithms::seed_update(to_seed_.distance, to_candidates_.distance, weights, scale, rows_in_block);
    closest = stages_.closest;
    potentials = stages_.potential;
  }

  algorithms::NarrowDistances to_seed_, to_candidates_;
  algorithms::SeedUpdate stages_;
};

/// On rows that come transposed.
class SeedUpdate : public SeedRound<SeedUpdate> {
 public:
  GeneratorParam<int> tile_rows{"tile", 64};

  void generate() { define(true, Expr(block_rows) / tile_rows.value() * tile_rows.value()); }

  void schedule() {
    on_gpu() ? gpu::schedule(stages_, to_seed_.distance, to_candidates_.distance)
             : cpu::schedule(stages_, to_seed_, to_candidates_, tile_rows, get_target());
  }
};

/// On rows as they lie, for a device that holds no transposed copy of them.
class SeedUpdateRows : public SeedRound<SeedUpdateRows> {
 public:
  void generate() { define(false, block_rows); }

  void schedule() {
    if (on_gpu()) gpu::schedule(stages_, to_seed_.distance, to_candidates_.distance);
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::SeedUpdate, seed_update)
HALIDE_REGISTER_GENERATOR(nearkit::SeedUpdateRows, seed_update_rows)
