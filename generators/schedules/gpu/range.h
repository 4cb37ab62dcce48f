#pragma once

#include "algorithms/range.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

inline void schedule(algorithms::ValueRange& s, Func largest, Func finest) {
  reduce_all(s.range, s.r.x);
  largest.gpu_single_thread();
  finest.gpu_single_thread();
}

}  // namespace nearkit::gpu
