#include "kernel_generator.h"
#include "schedules/cpu/prefetch_inputs.h"
#include "schedules/cpu/sparse.h"

namespace nearkit {

class LowerBoundsSparse : public KernelGenerator<LowerBoundsSparse> {
 public:
  GeneratorParam<int> panel_size{"panel", 32}, tile_rows{"tile", 8};

  Input<Buffer<int32_t, 1>> columns{"columns"};
  Input<Buffer<float, 1>> values{"values"};
  Input<Buffer<int32_t, 1>> starts{"starts"}, counts{"counts"}, index{"index"};
  Input<Buffer<float, 1>> row_norms{"row_norms"}, row_errors{"row_errors"};
  Input<Buffer<float, 2>> centers{"centers"};
  Input<Buffer<float, 1>> center_norms{"center_norms"}, center_lengths{"center_lengths"};
  Input<int32_t> most_count{"most_count"};
  Input<float> slack{"slack"}, margin{"margin"};
  Output<Buffer<float, 2>> lower{"lower"};
  Output<Func> nearest{"nearest", {Int(32), Float(32), Float(32), Float(32)}, 1};

  void generate() {
    algorithms::SparseBounds stages =
        algorithms::lower_bounds_sparse({columns, values, starts, counts, index, row_norms, row_errors, centers,
                                         center_norms, center_lengths, most_count, slack, margin});
    lower = stages.lower;
    nearest = stages.nearest;

    cpu::schedule(stages, panel_size, tile_rows, get_target());
    // A wide table of centers is not in cache. Each load fetches for a later entry, which may be the next row's.
    if (panel_size < 32) return;
    get_pipeline().add_custom_lowering_pass(new cpu::PrefetchInputs({"centers"}, 0, true));
    get_pipeline().add_custom_lowering_pass(new cpu::PrefetchAhead("columns", 16));
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::LowerBoundsSparse, lower_bounds_sparse)
