// The kernels of nearkit_add_kernel(), which need no driver. They take plain row-major buffers that start at 0.
#include "nearkit/halide.h"

namespace nearkit {

template <class Derived>
class Standalone : public Generator<Derived> {
 public:
  GeneratorParam<Type> type{"type", Float(32)};

 protected:
  /// Fixes a dimension of a buffer as 0 up to `size`.
  static void require(OutputImageParam buffer, int dimension, const Expr& size) {
    buffer.dim(dimension).set_bounds(0, size);
  }
};

class StandaloneArgmin : public Standalone<StandaloneArgmin> {
 public:
  Input<Buffer<void, 2>> rows{"rows"}, centers{"centers"};
  Output<Func> nearest{"nearest", 1};

  void configure() {
    rows.set_type(type);
    centers.set_type(type);
    nearest.set_type({Int(32), type.value().is_float() ? type.value() : Int(32)});
  }

  void generate() {
    cpu::define_argmin(nearest, rows, centers, get_target(), true);
    for (ImageParam input : {ImageParam(rows), ImageParam(centers)}) input.dim(0).set_min(0).dim(1).set_min(0);
    require(Func(nearest).output_buffers()[0], 0, extent(rows, 1));
    add_requirement(extent(rows) > 0 && extent(centers, 1) > 0, "there are no columns or no centers");
    if (type.value() == UInt(8)) add_requirement(extent(rows) <= algorithms::kMostByteCols, "too many columns");
  }
};

class StandaloneScan : public Standalone<StandaloneScan> {
 public:
  Input<Buffer<void, 1>> values{"values"};
  Output<Buffer<void, 1>> sums{"sums"};

  void configure() {
    values.set_type(type);
    sums.set_type(type.value());
  }

  void generate() {
    halide::Scan scan(values, extent(values));
    scan.schedule(get_target());
    sums = scan.sums;
    values.dim(0).set_min(0);
    require(sums, 0, extent(values));
  }
};

class StandaloneAggregate : public Standalone<StandaloneAggregate> {
 public:
  Input<Buffer<void, 2>> rows{"rows"};
  Input<Buffer<int32_t, 1>> labels{"labels"};
  Input<int32_t> k{"k", 1, 1, 1 << 30};
  Output<Buffer<void, 2>> sums{"sums"};
  Output<Buffer<int64_t, 1>> counts{"counts"};

  void configure() {
    rows.set_type(type);
    sums.set_type(type.value().is_float() ? Float(64) : Int(64));
  }

  void generate() {
    halide::Aggregate aggregate(rows, labels, extent(rows, 1), k);
    aggregate.schedule(get_target());
    sums = aggregate.sums;
    counts = aggregate.counts;
    rows.dim(0).set_min(0).dim(1).set_min(0);
    require(labels, 0, extent(rows, 1));
    require(sums, 0, extent(rows));
    require(sums, 1, k);
    require(counts, 0, k);
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::StandaloneArgmin, argmin)
HALIDE_REGISTER_GENERATOR(nearkit::StandaloneScan, scan)
HALIDE_REGISTER_GENERATOR(nearkit::StandaloneAggregate, aggregate)
