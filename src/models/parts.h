// For jobs that work on a part of the rows at a time.
#pragma once

#include <string>

#include "data/rows.h"
#include "runtime/context.h"

namespace nearkit::detail {

/// The name under which an inner call gets the target that `execution` gave this context, with no second warning.
inline std::string same_target(const Context& context, const Execution& execution) {
  return context.on_gpu() ? execution.target : std::string(context.target().name());
}

/// Context::for_blocks, or with `in_turn` the same on the calling thread alone, as work for a device needs.
inline void for_blocks_or_in_turn(Context& context, bool in_turn, int64_t rows, int block_rows,
                                  const std::function<void(const Block&, int worker)>& task) {
  if (!in_turn) return context.for_blocks(rows, block_rows, task);
  for (int64_t index = 0; index * block_rows < rows; ++index) {
    context.poll();
    task(block_at(index, rows, block_rows), 0);
  }
}

}  // namespace nearkit::detail
