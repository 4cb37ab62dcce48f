// What jobs might take on an H100, modelled from the interpreter's counts. The model is blind to latency, and its
// rates are estimates, so its figures are not times.
#pragma once

#include <map>
#include <span>
#include <string>

#include "nearkit/nearkit.h"
#include "sass.h"

namespace nearkit::bench {

/// A modelled kernel, or the host's waits and transfers.
struct Cost {
  double launches = 0, milliseconds = 0;
  std::string bound{};      // The slowest rate.
  double blocks = 0;        // In a launch.
  double sector_share = 1;  // Of the sectors that it touches, the part that it uses.
};

struct Stage {
  std::map<std::string, Cost> costs;

  [[nodiscard]] double milliseconds() const;
};

struct ModelledFit {
  Stage seeding, first_labels, iteration;  // The last is the mean of all the iterations.
};

/// The CPU iterates on all the rows from a random start. The interpreter follows its centers on two samples, of
/// `sample` rows and of twice as many, and a line through each pair of counts gives that of `rows` rows. Seeding is
/// left out unless k is at most a quarter of a sample. Instructions are those of the PTX, but for the hot kernels.
ModelledFit model_fit(const Matrix<float>& data, int64_t k, int iterations, int64_t sample, int64_t rows,
                      std::span<const Sass> hot_kernels);

/// The mean of 20 iterations of a stack: the launches and the wait of one problem, and the work of all.
Stage model_batch(const Matrix<float>& data, int64_t problems, int64_t rows, int64_t k,
                  std::span<const Sass> hot_kernels);

struct ModelledSearch {
  Stage index;
  std::vector<Stage> searches;
};

/// The 10 nearest of `rows` rows, for each number of queries, with all arrays on the device. The interpreter searches
/// `sample` rows and twice as many for `queries` others. A line through the two gives the whole base, and the work of
/// each launch grows in proportion to the queries.
ModelledSearch model_search(const Matrix<float>& data, int64_t sample, int64_t queries, int64_t rows,
                            std::span<const int64_t> query_counts, std::span<const Sass> hot_kernels);

/// The KL divergence of float32 logits on the device, from two rows and four.
Stage model_kl(int64_t rows, int64_t cols, bool gradient);

}  // namespace nearkit::bench
