// Stage::prefetch keeps to the bounds that a stage reads, so it stops at the end of a row, and works those bounds out
// at every step. This pass prefetches at a fixed distance from each loop's first dense load of an input, wherever that
// may point. It matters most on mapped files, since the processor's own prefetcher stops at each of their small pages.
#pragma once

#include <Halide.h>

#include <set>
#include <string>
#include <utility>

namespace nearkit::cpu {

class ReadAhead final : public Halide::Internal::IRMutator {
 public:
  /// `distance` counts elements.
  ReadAhead(std::set<std::string> inputs, Halide::Expr distance)
      : inputs_(std::move(inputs)), distance_(std::move(distance)) {}

 private:
  using Call = Halide::Internal::Call;
  using IRMutator::visit;

  Halide::Internal::Stmt visit(const Halide::Internal::For* loop) override {
    const Halide::Internal::ScopedValue<std::set<std::string>> inside(pending_, inputs_);
    return IRMutator::visit(loop);
  }

  Halide::Expr visit(const Halide::Internal::Load* load) override {
    using namespace Halide;
    using namespace Halide::Internal;
    const Ramp* ramp = load->index.as<Ramp>();
    Expr result = load;
    if (ramp == nullptr || !is_const_one(ramp->stride) || pending_.erase(load->name) == 0) return result;
    const Type type = load->type.element_of();
    const int line = 64 / type.bytes();
    for (int offset = 0; offset < ramp->lanes; offset += line) {
      const Expr place = ramp->base + cast(ramp->base.type(), distance_) + offset;
      const Expr fetch =
          Call::make(type, Call::prefetch, {Variable::make(Handle(), load->name), place, 1, line}, Call::Intrinsic);
      result = Call::make(load->type, Call::return_second, {fetch, result}, Call::Intrinsic);
    }
    return result;
  }

  std::set<std::string> inputs_, pending_;
  Halide::Expr distance_;
};

}  // namespace nearkit::cpu
