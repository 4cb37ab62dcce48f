// What the commands that fit a model share.
#pragma once

#include "cli/arguments/values.h"

namespace nearkit::cli {

/// Appends the arguments that the options of all the fits have in common, but for --init.
template <class Options>
void add_fit_arguments(std::vector<Argument>& arguments, Options& options, std::string& weights) {
  arguments.insert(
      arguments.end(),
      {
          {"--candidates", "N", "Candidates in a round of k-means++ (default: 2 + floor(ln K))",
           integer(options.candidates, 0, 32)},
          {"--n-init", "N", "Keep the best of N starts (default: 1)", integer(options.n_init, 1)},
          {"--max-iter", "N", text("The most updates; 0 only assigns (default: ", options.max_iter, ")"),
           integer(options.max_iter, 0)},
          {"--min-improvement", "X", "Stop when the score falls by at most this share; 0 is off (default: 1e-4)",
           non_negative(options.min_improvement)},
          {"--tol", "T", "Stop when the centers move this little, as in scikit-learn (default: 0, off)",
           non_negative(options.tol)},
          {"--weights", "FILE", "A weight of at least 0 for each row", name(weights)},
          {"--seed", "S", "The seed of the random draws (default: 0)", integer(options.seed, 0)},
      });
}

}  // namespace nearkit::cli
