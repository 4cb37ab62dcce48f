#pragma once

#include <Halide.h>

namespace nearkit::gpu {

/// Lets CUDA move bytes sixteen at a time, as it does floats. Halide makes one instruction of an aligned access only if
/// that is to four words. And it writes dp4a as inline assembly, across which LLVM joins no loads.
class BytesAsWords final : public Halide::Internal::IRMutator {
  using Call = Halide::Internal::Call;
  using Load = Halide::Internal::Load;
  using Store = Halide::Internal::Store;
  using IRMutator::visit;

  /// The index of the words that an aligned access to 4 or 16 bytes covers, or nothing for any other access.
  template <class Access>
  static Halide::Expr words_of(const Access& access, Halide::Type type) {
    using namespace Halide::Internal;
    const auto* ramp = access.index.template as<Ramp>();
    const int bytes = type.lanes();
    const bool dense = ramp != nullptr && is_const_one(ramp->stride) && is_const_one(access.predicate);
    const bool aligned = access.alignment.modulus % bytes == 0 && access.alignment.remainder % bytes == 0;
    if (type.bits() != 8 || (bytes != 4 && bytes != 16) || !dense || !aligned) return {};
    const Halide::Expr first = simplify(ramp->base / 4);
    return bytes == 4 ? first : Ramp::make(first, 1, 4);
  }

  Halide::Expr visit(const Load* load) override {
    const Halide::Expr index = words_of(*load, load->type);
    if (!index.defined()) return IRMutator::visit(load);
    const Halide::Expr all = Halide::Internal::const_true(index.type().lanes());
    return Halide::reinterpret(
        load->type, Load::make(index.type(), load->name, index, load->image, load->param, all, load->alignment / 4));
  }

  Halide::Internal::Stmt visit(const Store* store) override {
    const Halide::Expr index = words_of(*store, store->value.type());
    if (!index.defined()) return IRMutator::visit(store);
    return Store::make(store->name, Halide::reinterpret(index.type(), mutate(store->value)), index, store->param,
                       Halide::Internal::const_true(index.type().lanes()), store->alignment / 4);
  }

  Halide::Expr visit(const Halide::Internal::Add* sum) override {
    using namespace Halide::Internal;
    const auto* reduce = sum->a.as<VectorReduce>();
    const Halide::Expr pattern = Halide::cast(
        Halide::Int(32, 4),
        Halide::widening_mul(Variable::make(Halide::UInt(8, 4), "*"), Variable::make(Halide::Int(8, 4), "*")));
    std::vector<Halide::Expr> bytes;
    if (reduce == nullptr || reduce->op != VectorReduce::Add || sum->type != Halide::Int(32) ||
        !expr_match(pattern, reduce->value, bytes) || get_llvm_version() < 200) {
      return IRMutator::visit(sum);
    }
    const auto word = [&](int i) { return Halide::reinterpret(sum->type, mutate(bytes[i])); };
    return Call::make(sum->type, "llvm.nvvm.idp4a.u.s", {word(0), word(1), mutate(sum->b)}, Call::PureExtern);
  }
};

}  // namespace nearkit::gpu
