// KL divergence by its definition, and inputs to try it on.
#pragma once

#include "nearkit/kl.h"
#include "samples.h"

namespace nearkit::test {

namespace oracle {

struct Divergences {
  std::vector<double> rows;
  std::vector<double> bounds;  // The error that docs/guides/kl.md allows each row.
};

/// Honours direction, symmetric, clip and logits.
Divergences kl(const Table& logp, const Table& reference, const KLOptions& options);

/// Central differences of each row's divergence. 0 where logp is -infinity.
std::vector<double> kl_slopes(const Table& logp, const Table& reference, const KLOptions& options);

}  // namespace oracle

enum class KlPattern {
  unrelated,  // Two random distributions.
  close,      // One distribution and a slight change of it.
  absent,     // -infinity in a quarter of the columns of both.
  one_sided,  // And in others of one input alone.
  faint,      // Probabilities near and below the least float32, beside a reference down to -3e38.
  positive,   // Values up to 100, whose exponentials float32 cannot hold.
  padded,     // Long stretches of -1e9, as masks are often written.
  constant,   // Equal terms, whose rounding errors all have one sign.
};
constexpr int kKlPatterns = 8;

std::array<Table, 2> make_kl_pair(Dice& dice, KlPattern pattern, int64_t rows, int64_t cols);

}  // namespace nearkit::test
