#include "kernel_generator.h"
#include "schedules/cpu/lists.h"
#include "schedules/gpu/lists.h"
#include "schedules/gpu/quads.h"

namespace nearkit {

class CountMarks : public KernelGenerator<CountMarks> {
 public:
  Input<Buffer<uint64_t, 2>> marks{"marks"};
  Input<int32_t> span{"span"}, least{"least"};
  Output<Buffer<int64_t, 2>> ends{"ends"};

  void generate() {
    algorithms::MarkCounts stages = algorithms::count_marks({marks, span}, least);
    ends = stages.ends.sums;
    ends.dim(0).set_extent(algorithms::kRunBlock);
    on_gpu() ? gpu::schedule(stages) : cpu::schedule(stages.ends);
  }
};

class ListPairs : public KernelGenerator<ListPairs> {
 public:
  Input<Buffer<uint64_t, 2>> marks{"marks"};
  Input<int32_t> span{"span"};
  Input<Buffer<int64_t, 1>> ends{"ends"};
  Input<int64_t> first{"first"};
  Input<int32_t> problems{"problems"}, centers_each{"centers_each"};
  Output<Func> pairs{"pairs", {Int(32), Int(32)}, 1};

  void generate() {
    algorithms::PairList stages = algorithms::list_pairs({marks, span}, ends, first, problems, centers_each);
    pairs = stages.pair;
    if (on_gpu()) gpu::schedule(stages);
  }
};

/// A kernel whose output is a formula of the position.
template <class Derived>
class ElementKernel : public KernelGenerator<Derived> {
 protected:
  void schedule_elements(const Func& out) {
    this->on_gpu() ? void(gpu::spread(out, row)) : cpu::schedule_elements(out, this->get_target());
  }
};

/// One mark for each row that has weight, and a distance above the threshold.
class MarkFar : public ElementKernel<MarkFar> {
 public:
  Input<Buffer<double, 1>> distances{"distances"}, weights{"weights"};
  Input<double> threshold{"threshold"};
  Output<Buffer<uint64_t, 1>> marks{"marks"};

  void generate() {
    marks(row) = cast<uint64_t>(distances(row) > threshold && weights(row) > 0);
    schedule_elements(marks);
  }
};

class Gather : public ElementKernel<Gather> {
 public:
  Input<Buffer<int32_t, 1>> list{"list"};
  Input<Buffer<void, 1>> values{"values"};
  Output<Buffer<void, 1>> out{"out"};

  void configure() {
    values.set_type(type);
    out.set_type(type.value());
  }

  void generate() {
    out(row) = values(pick(list, row, extent(values)));
    schedule_elements(out);
  }
};

/// Copies the listed rows, in float64. A negative entry leaves its row of the output as it is.
class PickRows : public KernelGenerator<PickRows> {
 public:
  Input<Buffer<void, 2>> rows{"rows"};
  Input<Buffer<int32_t, 1>> index{"index"};
  Output<Buffer<double, 2>> picked{"picked"};

  void configure() { rows.set_type(type); }

  void generate() {
    picked(col, row) = undef<double>();
    picked(col, row) = select(index(row) >= 0, f64(rows(col, pick(index, row, extent(rows, 1)))), picked(col, row));
    if (on_gpu()) gpu::by_element(gpu::in_place(picked));
  }
};

/// out(i) = first + step * (i / run) % period. A step of 0 fills an array.
class Sequence : public ElementKernel<Sequence> {
 public:
  Input<double> first{"first"};
  Input<int32_t> step{"step"}, run{"run"}, period{"period"};
  Output<Buffer<void, 1>> out{"out"};

  void configure() { out.set_type(type.value()); }

  void generate() {
    out(row) = cast(type, first) + cast(type, cast<int64_t>(step) * (row / run) % period);
    schedule_elements(out);
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::CountMarks, count_marks)
HALIDE_REGISTER_GENERATOR(nearkit::ListPairs, list_pairs)
HALIDE_REGISTER_GENERATOR(nearkit::MarkFar, mark_far)
HALIDE_REGISTER_GENERATOR(nearkit::Gather, gather)
HALIDE_REGISTER_GENERATOR(nearkit::PickRows, pick_rows)
HALIDE_REGISTER_GENERATOR(nearkit::Sequence, sequence)
