// CPU schedules use vectors only. The runtime spreads blocks of rows over the threads, so that a chain of kernels
// can work on one block while it is in cache.
#pragma once

#include "algorithms/common.h"

namespace nearkit::cpu {

inline const Var tile("tile"), outer("outer");

/// The elements of a type in one vector. That is a register, unless the target states another size.
inline int vector_lanes(const Target& target, const Type& type) {
  return (target.vector_bits != 0 ? target.vector_bits / 8 : target.natural_vector_size(Float(32)) * 4) / type.bytes();
}

/// Gives each lane its own share of a reduction over `r`, and returns the Func that holds the shares.
inline Func reduce_in_lanes(Func f, const RVar& r, int lanes, TailStrategy tail = TailStrategy::GuardWithIf) {
  const RVar steps("steps"), inner("inner");
  Func shares = f.update().split(r, steps, inner, lanes, tail).rfactor(inner, lane);
  shares.vectorize(lane).update().reorder(lane, steps).vectorize(lane);
  f.update().atomic().vectorize(inner);
  return shares;
}

}  // namespace nearkit::cpu
