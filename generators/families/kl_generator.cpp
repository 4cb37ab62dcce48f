#include "kernel_generator.h"
#include "schedules/cpu/kl.h"
#include "schedules/cpu/prefetch_inputs.h"
#include "schedules/gpu/kl.h"

namespace nearkit {

/// A kernel on two matrices of one shape.
template <class Derived>
class KlKernel : public KernelGenerator<Derived> {
 public:
  GeneratorParam<int> lanes{"lanes", 16};
  /// How many bytes ahead a CPU fetches. 0 is for a later pass over a tile, which fetches the next tile meanwhile.
  GeneratorParam<int> ahead{"ahead", 0};

  GeneratorInput<Buffer<void, 2>> x{"x"}, y{"y"};

 protected:
  void set_input_types() {
    x.set_type(this->type);
    y.set_type(this->type);
  }

  Pipeline build_pipeline() override {
    Pipeline built = KernelGenerator<Derived>::build_pipeline();
    if (this->on_gpu()) return built;
    const Expr distance = ahead > 0 ? Expr(ahead / x.type().bytes()) : x.dim(0).extent() * x.dim(1).extent();
    built.add_custom_lowering_pass(new cpu::PrefetchInputs({"x", "y"}, distance));
    return built;
  }
};

/// What the kernels that reduce the rows have in common.
template <class Derived>
class KlRows : public KlKernel<Derived> {
 public:
  GeneratorParam<int> tile{"tile", 1}, unrolled{"unrolled", 0};

  void configure() { this->set_input_types(); }

 protected:
  void define(auto& out, const auto& algorithm, const auto&... arguments) {
    algorithms::RowPairs pairs(this->x, this->y, this->lanes);
    auto stages = algorithm(pairs, arguments...);
    out(row) = stages.result(row);
    if (this->on_gpu()) return gpu::schedule(stages, out, this->lanes);
    cpu::schedule(stages, pairs, out, {tile, unrolled});
  }
};

class KlSums : public KlRows<KlSums> {
 public:
  Input<double> clip{"clip"};
  Output<Func> sums{"sums", Float(64), 1};

  void generate() { define(sums, algorithms::kl_sums, clip); }
};

class KlNormalizers : public KlRows<KlNormalizers> {
 public:
  Output<Func> normalizers{"normalizers", std::vector<Type>(4, Float(64)), 1};

  void generate() { define(normalizers, algorithms::kl_normalizers); }
};

class KlLogitSums : public KlRows<KlLogitSums> {
 public:
  Input<Buffer<double, 2>> shifts{"shifts"};
  Input<double> clip{"clip"};
  Output<Func> sums{"sums", {Float(64), Float(64)}, 1};

  void generate() { define(sums, algorithms::kl_logit_sums, shifts, clip); }
};

class KlGradient : public KlKernel<KlGradient> {
 public:
  Input<Buffer<double, 2>> factors{"factors"};
  Input<double> clip{"clip"};
  Input<int32_t> pulls{"pulls"};
  Output<Buffer<void, 2>> gradient{"gradient"};

  void configure() {
    set_input_types();
    gradient.set_type(algorithms::working_type(type));
  }

  void generate() {
    const Type working = algorithms::working_type(type);
    gradient(col, row) = algorithms::kl_gradient(widened(working, x(col, row)), widened(working, y(col, row)), factors,
                                                 clip, pulls != 0);
    on_gpu() ? gpu::schedule_kl_gradient(gradient) : cpu::schedule_kl_gradient(gradient, pulls != 0, lanes);
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::KlSums, kl_sums)
HALIDE_REGISTER_GENERATOR(nearkit::KlNormalizers, kl_normalizers)
HALIDE_REGISTER_GENERATOR(nearkit::KlLogitSums, kl_logit_sums)
HALIDE_REGISTER_GENERATOR(nearkit::KlGradient, kl_gradient)
