#include "kernel_generator.h"
#include "schedules/gpu/mark.h"

namespace nearkit {

template <class Derived>
class ByteKernel : public KernelGenerator<Derived> {
 public:
  GeneratorParam<int> patch{"patch", 4}, down{"down", 4}, across{"across", 1};
  GeneratorParam<bool> tensor_cores{"tensor_cores", false};

  GeneratorInput<Buffer<int8_t, 3>> rows{"rows"};
  GeneratorInput<Buffer<float, 2>> row_terms{"row_terms"};
  GeneratorInput<Buffer<int8_t, 3>> centers{"centers"};
  GeneratorInput<Buffer<float, 2>> center_terms{"center_terms"};
  GeneratorInput<int32_t> problems{"problems"};

 protected:
  /// Both sides are dense, so that their addresses are constants apart.
  algorithms::PackedPairs inputs() {
    using namespace algorithms;
    const Expr slabs = extent(centers, 1);
    for (auto [side, words] : {std::pair(&rows, kRowGroupWords), std::pair(&centers, kCenterGroupWords)}) {
      side->dim(0).set_extent(words * kQuad).dim(1).set_stride(words * kQuad).dim(2).set_stride(slabs * words * kQuad);
    }
    align_quads(center_terms);
    return {rows, row_terms, centers, center_terms, problems};
  }

  [[nodiscard]] gpu::WarpTiling tiling() const { return {patch, down, across, tensor_cores}; }

  Pipeline build_pipeline() override {
    Pipeline built = KernelGenerator<Derived>::build_pipeline();
    if (tensor_cores) built.add_custom_lowering_pass(new gpu::JoinTileProducts);
    return built;
  }
};

class MarkBytes : public ByteKernel<MarkBytes> {
 public:
  Input<Buffer<float, 1>> extremes{"extremes"}, limits{"limits"};
  Input<float> slack{"slack"}, margin{"margin"};
  Output<Buffer<uint16_t, 3>> marks{"marks"};

  void generate() {
    algorithms::ByteMarks stages = algorithms::mark_bytes(inputs(), extremes, limits, slack, margin);
    marks = stages.marks;
    constexpr int kOctets = algorithms::kPanelCenters / 8;
    marks.dim(0).set_extent(32).dim(1).set_stride(32).set_extent(extent(marks, 1) / kOctets * kOctets);
    if (on_gpu()) gpu::schedule(stages, tiling());
  }
};

class GuessBytes : public ByteKernel<GuessBytes> {
 public:
  Input<int32_t> centers_each{"centers_each"};
  Output<Buffer<int32_t, 1>> labels{"labels"};

  void generate() {
    algorithms::ByteGuess stages = algorithms::guess_bytes(inputs(), centers_each);
    labels = stages.label;
    on_gpu() ? gpu::schedule(stages, tiling()) : void(stages.best.compute_root());
  }
};

template <class Derived>
class FloatKernel : public KernelGenerator<Derived> {
 public:
  GeneratorInput<Buffer<float, 2>> rows{"rows"}, centers{"centers"};
  GeneratorInput<int32_t> problems{"problems"};

 protected:
  void align() {
    algorithms::align_quads(rows);
    algorithms::align_quads(centers);
  }
};

class MarkFloats : public FloatKernel<MarkFloats> {
 public:
  Input<Buffer<float, 1>> limits{"limits"};
  Input<float> slack{"slack"}, margin{"margin"};
  Output<Buffer<uint64_t, 2>> marks{"marks"};

  void generate() {
    align();
    algorithms::FloatMarks stages = algorithms::mark_floats(rows, centers, problems, limits, slack, margin);
    marks = stages.marks;
    on_gpu() ? gpu::schedule(stages) : void(stages.reach.compute_root());
  }
};

class GuessFloats : public FloatKernel<GuessFloats> {
 public:
  Output<Buffer<int32_t, 1>> labels{"labels"};

  void generate() {
    align();
    algorithms::FloatGuess stages = algorithms::guess_floats(rows, centers, problems);
    labels = stages.label;
    if (on_gpu()) gpu::schedule(stages);
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::MarkBytes, mark_bytes)
HALIDE_REGISTER_GENERATOR(nearkit::GuessBytes, guess_bytes)
HALIDE_REGISTER_GENERATOR(nearkit::MarkFloats, mark_floats)
HALIDE_REGISTER_GENERATOR(nearkit::GuessFloats, guess_floats)
