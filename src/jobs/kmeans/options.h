// The rules of KMeansOptions.
#pragma once

#include "data/dataset.h"
#include "nearkit/kmeans.h"

namespace nearkit::detail {

/// The options of the fits that make up another job, from that job's own. The weights and the execution stay behind, as
/// the fits' datasets and contexts stand for them.
KMeansOptions fit_options(const auto& options) {
  return {.init = options.init,
          .candidates = options.candidates,
          .n_init = options.n_init,
          .max_iter = options.max_iter,
          .min_improvement = options.min_improvement,
          .tol = options.tol,
          .seed = options.seed};
}

/// Throws for the first option that is wrong for rows of this shape.
void check_options(const KMeansOptions& options, int64_t k, int64_t rows, int64_t cols);

/// The initial centers, if there are any: checked, in float64, and under cosine as unit vectors.
std::optional<Matrix<double>> given_centers(Context& context, const MatrixView& view, int64_t k, Dataset& dataset);

/// Whether the start is worked out from all the rows at once, and not drawn.
constexpr bool is_computed(Init init) { return init == Init::hierarchical || init == Init::optimal; }
inline bool computes_start(const KMeansOptions& options) {
  return is_computed(options.init) && options.initial_centers.rows() == 0;
}

/// Throws with "init is <such a start>, <reason>".
[[noreturn]] void refuse_start(Init computed, std::string_view reason);

/// Given centers and the optimal start leave nothing to chance, so they are tried once.
inline int count_starts(const KMeansOptions& options) {
  return options.initial_centers.rows() != 0 || options.init == Init::optimal ? 1 : options.n_init;
}

}  // namespace nearkit::detail
