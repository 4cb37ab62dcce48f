#include "kernel_generator.h"
#include "schedules/gpu/pack.h"

namespace nearkit {

/// The rows in the frame, in float32: those that `index` lists, or unless `listed` all of them. Zeros fill up their
/// last quad. A stack has an origin for each problem, one after another.
class FrameRows : public KernelGenerator<FrameRows> {
 public:
  /// Whether each row is first divided by its length. Otherwise the lengths are not read.
  GeneratorParam<bool> unit{"unit", false};

  Input<Buffer<void, 2>> rows{"rows"};
  Input<Buffer<int32_t, 1>> index{"index"};
  Input<int32_t> listed{"listed"};
  Input<Buffer<double, 1>> lengths{"lengths"};
  Input<Buffer<void, 1>> origin{"origin"};
  Input<double> scale{"scale"}, limit{"limit"};
  Output<Buffer<float, 2>> values{"values"};

  void configure() {
    rows.set_type(type);
    origin.set_type(unit ? Float(64) : algorithms::centering_type(type));
  }

  void generate() {
    const Runs runs{extent(rows, 1), extent(origin) / extent(rows)};
    const Expr first = runs.problem_of(row) * extent(rows);
    Func centered("centered");
    centered(col, row) = unit ? f32(strict_float(f64(rows(col, row)) / lengths(row)) * scale - origin(first + col))
                              : algorithms::centered(rows, {origin, scale, limit, first}, Float(32));
    const Expr last = extent(rows, 1) - 1, source = select(listed != 0, pick(index, row, last + 1), row);
    values(col, row) =
        select(col < extent(rows), centered(min(col, extent(rows) - 1), unsafe_promise_clamped(source, 0, last)), 0);
    if (on_gpu()) gpu::by_element(Func(values));
  }
};

template <class Derived>
class PackKernel : public KernelGenerator<Derived> {
 public:
  GeneratorInput<Buffer<float, 2>> rows{"rows"};
  GeneratorInput<float> slack{"slack"};

 protected:
  /// Only centers have problems.
  void pack(auto& terms, auto& words, const std::optional<Expr>& problems) {
    algorithms::align_quads(rows);
    stages_ = algorithms::pack_rows(rows, slack, gpu::kRowThreads, problems);
    terms = stages_.terms;
    words = stages_.words;
    terms.dim(0).set_extent(extent(terms) / algorithms::kPanelCenters * algorithms::kPanelCenters);
    terms.dim(1).set_extent(int{algorithms::kPackedTerms});
    if (this->on_gpu()) return gpu::schedule(stages_);
    stages_.terms.reorder(col, row).unroll(col);
    stages_.step.compute_at(stages_.terms, row);
  }

  algorithms::PackedRows stages_;
};

class PackRows : public PackKernel<PackRows> {
 public:
  Output<Buffer<float, 2>> terms{"terms"};
  Output<Buffer<int32_t, 3>> words{"words"};

  void generate() { pack(terms, words, {}); }
};

class PackCenters : public PackKernel<PackCenters> {
 public:
  Input<int32_t> problems{"problems"};
  Output<Buffer<float, 2>> terms{"terms"};
  Output<Buffer<int32_t, 3>> words{"words"};
  Output<Buffer<float, 1>> extremes{"extremes"};

  void generate() {
    pack(terms, words, problems);
    algorithms::PackedExtremes most = algorithms::packed_extremes(stages_.terms, stages_.padded, slack, gpu::kThreads);
    extremes = most.extremes;
    if (on_gpu()) gpu::schedule(most);
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::FrameRows, frame_rows)
HALIDE_REGISTER_GENERATOR(nearkit::PackRows, pack_rows)
HALIDE_REGISTER_GENERATOR(nearkit::PackCenters, pack_centers)
