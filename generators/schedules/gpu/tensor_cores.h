// Puts the 8-bit dot products on mma.sync, for which Halide has no schedule. The packed layouts are those of its
// fragments, so a thread loads its operands as they lie. The PTX calls nearkit_mma, which finish_ptx.cpp then replaces.
#pragma once

#include "algorithms/pairs/mark.h"

namespace nearkit::gpu {

/// Returns a Func that takes the place of s.dot. A thread holds a quarter of the columns of its rows and of one center,
/// and its warp makes the whole sums of those. So every lane has to get here.
inline Func use_tensor_cores(algorithms::ByteProducts& s) {
  using algorithms::octet;
  constexpr int kLaneBytes = 16, kHalfBytes = 32 * kLaneBytes;
  const RDom slab(0, s.in.slabs());
  const Expr first = lane * kLaneBytes;
  Func sums("sums");
  sums(center, lane, octet, panel, problem) = s.dot.value();
  sums(center, lane, octet, panel, problem) =
      Internal::Call::make(Int(32), "tile_product",
                           {sums(center, lane, octet, panel, problem), s.in.rows(first, slab, octet / 2),
                            s.in.rows(first + kHalfBytes, slab, octet / 2),
                            s.in.centers(first + center / 2 * kHalfBytes, slab, s.in.stacked_panel())},
                           Internal::Call::PureExtern);
  s.score.function().substitute_calls(s.dot.function(), sums.function());

  const Var two_centers("two_centers"), two_octets("two_octets");
  sums.update()
      .split(center, center, two_centers, 2, TailStrategy::RoundUp)
      .split(octet, octet, two_octets, 2, TailStrategy::RoundUp)
      .reorder(two_centers, two_octets, octet, center, slab)
      .unroll(two_centers)
      .unroll(two_octets);
  return sums;
}

/// Joins each four stores of `tile_product`, for two centers by two rows, into one call with operands of 16 bytes.
class JoinTileProducts final : public Halide::Internal::IRMutator {
  using Call = Halide::Internal::Call;
  using Load = Halide::Internal::Load;
  using Store = Halide::Internal::Store;
  using IRMutator::visit;

  static Expr sixteen_bytes(const Expr& first) {
    using namespace Halide::Internal;
    const auto* load = first.as<Load>();
    const Expr index = Ramp::make(simplify(load->index / 4), 1, 4);
    return Reinterpret::make(UInt(128), Load::make(Int(32, 4), load->name, index, load->image, load->param,
                                                   const_true(4), ModulusRemainder(4, 0)));
  }

  Halide::Internal::Stmt visit(const Store* store) override {
    using namespace Halide::Internal;
    const Expr value = substitute_in_all_lets(store->value);
    const auto* call = value.as<Call>();
    if (call == nullptr || call->name != "tile_product") return store;
    places_.push_back(store->index);
    sums_.push_back(call->args[0]);
    if (sums_.size() < 4) return Evaluate::make(0);

    const Expr before = Reinterpret::make(UInt(128), Shuffle::make_concat(sums_));
    const Expr after =
        Call::make(UInt(128), "nearkit_mma",
                   {before, sixteen_bytes(call->args[1]), sixteen_bytes(call->args[2]), sixteen_bytes(call->args[3])},
                   Call::PureExtern);
    const std::string name = unique_name("sums");
    std::vector<Stmt> stores;
    for (int i = 0; i < 4; ++i) {
      const Expr sum = Shuffle::make_extract_element(Variable::make(Int(32, 4), name), i);
      stores.push_back(Store::make(store->name, sum, places_[i], {}, const_true(), {}));
    }
    places_.clear();
    sums_.clear();
    return LetStmt::make(name, Reinterpret::make(Int(32, 4), after), Block::make(stores));
  }

  std::vector<Expr> places_, sums_;
};

}  // namespace nearkit::gpu
