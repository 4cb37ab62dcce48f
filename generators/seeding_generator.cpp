#include "kernel.h"
#include "schedules/cpu/seeding.h"
#include "schedules/gpu/seeding.h"

namespace nearkit {

class SeedUpdate : public Kernel<SeedUpdate> {
 public:
  GeneratorParam<int> tile_rows{"tile", 64};

  Input<Buffer<void, 2>> columns{"columns"};
  Input<Buffer<double, 2>> centers{"centers"};
  Input<Buffer<double, 1>> weights{"weights"};
  Input<double> scale{"scale"};
  Input<int32_t> block_rows{"block_rows"};
  Output<Buffer<double, 1>> closest{"closest"};
  Output<Buffer<int64_t, 2>> potentials{"potentials"};

  void configure() { columns.set_type(type); }

  void generate() {
    to_seed_ = algorithms::column_distances(columns, centers);
    to_candidates_ = algorithms::column_distances(columns, centers);
    const Expr whole_tiles = Expr(block_rows) / tile_rows.value() * tile_rows.value();
    stages_ = algorithms::seed_update(to_seed_.distance, to_candidates_.distance, weights, scale, whole_tiles);
    closest = stages_.closest;
    potentials = stages_.potential;
    start_at_zero({columns, centers, weights, closest, potentials});
  }

  void schedule() {
    on_gpu() ? gpu::schedule(stages_, to_seed_.distance, to_candidates_.distance)
             : cpu::schedule(stages_, to_seed_, to_candidates_, tile_rows, get_target());
  }

 private:
  algorithms::ColumnDistances to_seed_, to_candidates_;
  algorithms::SeedUpdate stages_;
};

/// The same round on rows as they lie, for a device that holds no transposed copy of them.
class SeedUpdateRows : public Kernel<SeedUpdateRows> {
 public:
  GeneratorParam<int> lanes{"lanes", 8};

  Input<Buffer<void, 2>> rows{"rows"};
  Input<Buffer<double, 2>> centers{"centers"};
  Input<Buffer<double, 1>> weights{"weights"};
  Input<double> scale{"scale"};
  Input<int32_t> block_rows{"block_rows"};
  Output<Buffer<double, 1>> closest{"closest"};
  Output<Buffer<int64_t, 2>> potentials{"potentials"};

  void configure() { rows.set_type(type); }

  void generate() {
    to_seed_ = algorithms::row_distances(rows, centers, lanes);
    to_candidates_ = algorithms::row_distances(rows, centers, lanes);
    stages_ = algorithms::seed_update(to_seed_.distance, to_candidates_.distance, weights, scale, block_rows);
    closest = stages_.closest;
    potentials = stages_.potential;
    start_at_zero({rows, centers, weights, closest, potentials});
  }

  void schedule() {
    on_gpu() ? gpu::schedule(stages_, to_seed_, to_candidates_) : cpu::schedule(stages_, to_seed_, to_candidates_);
  }

 private:
  algorithms::RowDistances to_seed_, to_candidates_;
  algorithms::SeedUpdate stages_;
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::SeedUpdate, seed_update)
HALIDE_REGISTER_GENERATOR(nearkit::SeedUpdateRows, seed_update_rows)
