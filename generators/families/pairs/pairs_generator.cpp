#include "algorithms/pairs/select.h"
#include "kernel_generator.h"
#include "schedules/gpu/distances.h"
#include "schedules/gpu/quads.h"

namespace nearkit {

/// Each row's limit is its last square.
class FrameLimits : public KernelGenerator<FrameLimits> {
 public:
  Input<Buffer<double, 2>> squares{"squares"};
  Input<double> scale{"scale"};
  Input<float> margin{"margin"};
  Output<Buffer<float, 1>> limits{"limits"};

  void generate() {
    limits(row) = algorithms::frame_limit(squares(extent(squares) - 1, row), scale, margin);
    if (on_gpu()) gpu::spread(Func(limits), row);
  }
};

template <class Derived>
class ListedPairs : public KernelGenerator<Derived> {
 public:
  GeneratorParam<int> lanes{"lanes", 8};

  GeneratorInput<Buffer<void, 2>> rows{"rows"};
  GeneratorInput<Buffer<int32_t, 1>> row_index{"row_index"};
  GeneratorInput<Buffer<void, 2>> centers{"centers"};
  GeneratorInput<Buffer<int32_t, 1>> center_index{"center_index"};

 protected:
  algorithms::PairInputs inputs() { return {rows, row_index, centers, center_index, lanes}; }
};

class RefinePairs : public ListedPairs<RefinePairs> {
 public:
  Input<float> slack{"slack"}, margin{"margin"}, clamped_from{"clamped_from"};
  Output<Func> bounds{"bounds", {Float(32), Float(32)}, 1};

  void configure() {
    rows.set_type(Float(32));
    centers.set_type(Float(32));
  }

  void generate() {
    algorithms::align_quads(rows);
    algorithms::align_quads(centers);
    algorithms::RefinedPairs stages = algorithms::refine_pairs(inputs(), slack, margin, clamped_from);
    bounds = stages.bounds;
    on_gpu() ? gpu::schedule_rows(stages.bounds, {&stages.sums})
             : void(stages.sums.part.compute_at(stages.bounds, row));
  }
};

template <algorithms::PairDistances (*Distances)(const algorithms::PairInputs&)>
class Confirm : public ListedPairs<Confirm<Distances>> {
 public:
  GeneratorInput<Buffer<float, 1>> lower{"lower"}, limits{"limits"};
  GeneratorOutput<Buffer<double, 1>> distances{"distances"};

  void configure() {
    this->rows.set_type(this->type);
    this->centers.set_type(Float(64));
  }

  void generate() {
    algorithms::PairDistances stages = algorithms::confirm_pairs(Distances, this->inputs(), lower, limits);
    distances = stages.distance;
    if (this->on_gpu()) gpu::schedule(stages.sums, stages.distance);
  }
};

using ConfirmSquared = Confirm<algorithms::squared_distances>;
using ConfirmCosine = Confirm<algorithms::cosine_distances>;

template <class Derived>
class SelectionKernel : public KernelGenerator<Derived> {
 public:
  GeneratorInput<Buffer<int64_t, 1>> ends{"ends"};
  GeneratorInput<int64_t> first{"first"};
  GeneratorInput<Buffer<float, 1>> lower{"lower"};

 protected:
  algorithms::ListWindow window() { return {ends, first, extent(lower)}; }

  /// A thread for each row, most of which have no pairs and the others few.
  Func scheduled(const algorithms::RowSelection& s) {
    if (this->on_gpu()) gpu::spread(s.result, row);
    for (Func stage : {s.own.stretch, s.running}) stage.compute_at(s.result, this->on_gpu() ? gpu::thread : row);
    return s.result;
  }
};

class FindTies : public SelectionKernel<FindTies> {
 public:
  Input<Buffer<float, 1>> upper{"upper"};
  Output<Buffer<float, 1>> limits{"limits"};

  void generate() { limits = scheduled(algorithms::find_ties(window(), lower, upper)); }
};

class SelectNearest : public SelectionKernel<SelectNearest> {
 public:
  Input<Buffer<int32_t, 1>> center_index{"center_index"};
  Input<Buffer<double, 1>> distances{"distances"};
  Input<Buffer<float, 1>> limits{"limits"};
  Input<Buffer<int32_t, 1>> labels{"labels"};
  Output<Buffer<int32_t, 1>> nearest{"nearest"};

  void generate() {
    nearest = scheduled(algorithms::select_nearest(window(), center_index, lower, distances, limits, labels));
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::FrameLimits, frame_limits)
HALIDE_REGISTER_GENERATOR(nearkit::RefinePairs, refine_pairs)
HALIDE_REGISTER_GENERATOR(nearkit::ConfirmSquared, confirm_squared)
HALIDE_REGISTER_GENERATOR(nearkit::ConfirmCosine, confirm_cosine)
HALIDE_REGISTER_GENERATOR(nearkit::FindTies, find_ties)
HALIDE_REGISTER_GENERATOR(nearkit::SelectNearest, select_nearest)
