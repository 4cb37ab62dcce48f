// Halide 21 compiles strict_float for CUDA as it does any other arithmetic, so LLVM would fuse products into sums
// and fold (x + c) - c to x, which breaks the limbs of every sum. This pass spells the strict operations as PTX's
// own with explicit rounding, which neither LLVM nor the driver's assembler may fuse or reorder.
#pragma once

#include <Halide.h>

namespace nearkit::gpu {

class StrictPtx final : public Halide::Internal::IRMutator {
  using Call = Halide::Internal::Call;
  using For = Halide::Internal::For;
  using IRMutator::visit;

  Halide::Internal::Stmt visit(const For* loop) override {
    const Halide::Internal::ScopedValue<bool> inside(on_device_,
                                                     on_device_ || loop->device_api == Halide::DeviceAPI::CUDA);
    return IRMutator::visit(loop);
  }

  Halide::Expr visit(const Call* call) override {
    const bool subtracts = call->is_intrinsic(Call::strict_sub);
    const std::string name = subtracts || call->is_intrinsic(Call::strict_add) ? "add"
                             : call->is_intrinsic(Call::strict_mul)            ? "mul"
                             : call->is_intrinsic(Call::strict_div)            ? "div"
                                                                               : "";
    if (!on_device_ || name.empty()) return IRMutator::visit(call);
    const Halide::Expr a = mutate(call->args[0]), b = mutate(call->args[1]);
    return Call::make(call->type, "llvm.nvvm." + name + (call->type.bits() == 64 ? ".rn.d" : ".rn.f"),
                      {a, subtracts ? negated(b) : b}, Call::PureExtern);
  }

  /// By its sign bit, so that no flag of the compiler can make it flush a subnormal number.
  static Halide::Expr negated(const Halide::Expr& x) {
    const Halide::Type bits = Halide::Int(x.type().bits());
    return Halide::reinterpret(x.type(), Halide::reinterpret(bits, x) ^ bits.min());
  }

  bool on_device_ = false;
};

}  // namespace nearkit::gpu
