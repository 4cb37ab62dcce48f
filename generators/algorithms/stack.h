// A device fits many problems at once as a stack: their rows follow each other in equal runs, as do their centers, and
// labels count through all of them. A single fit is a stack of one.
#pragma once

#include "algorithms/common.h"

namespace nearkit::algorithms {

inline const Var problem("problem");

/// `total` rows or centers, in equal runs.
struct Runs {
  Expr total, problems;
  Expr each = max(total / problems, 1);

  [[nodiscard]] Expr problem_of(const Expr& i) const { return unsafe_promise_clamped(i / each, 0, problems - 1); }
};

}  // namespace nearkit::algorithms
