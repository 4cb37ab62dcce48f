// Where a fit's rows live, and what works on them. Seeding and the Lloyd loop are the same for every engine.
#pragma once

#include <memory>

#include "kmeans/partition.h"
#include "kmeans/random.h"
#include "search/methods.h"

namespace nearkit::detail {

class Engine {
 public:
  virtual ~Engine() = default;

  /// Runs kmeans_plusplus with this engine's rounds.
  virtual Matrix<double> seed(int candidates, Random& random) = 0;

  /// A fresh partition for a fit from these centers. It must not outlive the engine.
  virtual std::unique_ptr<Partition> partition(const Matrix<double>& centers) = 0;
};

/// Works on rows in host memory. `iterating` says that there will be more than one labelling.
std::unique_ptr<Engine> host_engine(Context& context, const Dataset& dataset, int64_t k, const Methods& methods,
                                    bool iterating);

/// Keeps the rows on the context's GPU target, or as many of them as fit.
std::unique_ptr<Engine> device_engine(Context& context, const Dataset& dataset, int64_t k, const Methods& methods);

}  // namespace nearkit::detail
