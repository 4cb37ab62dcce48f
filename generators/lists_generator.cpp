#include "kernel_generator.h"
#include "schedules/cpu/lists.h"
#include "schedules/gpu/lists.h"

namespace nearkit {

class ListRows : public KernelGenerator<ListRows> {
 public:
  Input<Buffer<int32_t, 1>> rows{"rows"};
  Input<Buffer<void, 1>> a{"a"}, b{"b"};
  Output<Buffer<int32_t, 1>> list{"list"};

  void configure() {
    a.set_type(type);
    b.set_type(type);
  }

  void generate() {
    stages_ = algorithms::list_rows(rows, a, b);
    list = stages_.list;
  }

  void schedule() { on_gpu() ? gpu::schedule(stages_) : cpu::schedule(stages_); }

 private:
  algorithms::RowList stages_;
};

/// A kernel whose output is a formula of the position.
template <class Derived>
class ElementKernel : public KernelGenerator<Derived> {
 protected:
  void schedule_elements(const Func& out) {
    this->on_gpu() ? void(gpu::spread(out, row)) : cpu::schedule_elements(out, this->get_target());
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

  void generate() { out(row) = values(pick(list, row, extent(values))); }

  void schedule() { schedule_elements(out); }
};

class Scatter : public KernelGenerator<Scatter> {
 public:
  Input<Buffer<int32_t, 1>> list{"list"};
  Input<Buffer<void, 1>> values{"values"};
  Input<int32_t> size{"size"};
  Output<Buffer<void, 1>> out{"out"};

  void configure() {
    values.set_type(type);
    out.set_type(type.value());
  }

  void generate() {
    stages_ = algorithms::scatter(list, values, size);
    out = stages_.out;
  }

  void schedule() {
    if (on_gpu()) gpu::schedule_scatter(gpu::in_place(stages_.out), stages_.entries);
  }

 private:
  algorithms::Scatter stages_;
};

/// out(i) = first + step * i. A step of 0 fills an array.
class Sequence : public ElementKernel<Sequence> {
 public:
  Input<double> first{"first"};
  Input<int32_t> step{"step"};
  Output<Buffer<void, 1>> out{"out"};

  void configure() { out.set_type(type.value()); }

  void generate() { out(row) = cast(type, first) + cast(type, step * row); }

  void schedule() { schedule_elements(out); }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::ListRows, list_rows)
HALIDE_REGISTER_GENERATOR(nearkit::Gather, gather)
HALIDE_REGISTER_GENERATOR(nearkit::Scatter, scatter)
HALIDE_REGISTER_GENERATOR(nearkit::Sequence, sequence)
