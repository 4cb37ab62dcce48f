// Where a fit's rows live, and what works on them. The Lloyd loop is the same for every engine.
#pragma once

#include <memory>

#include "jobs/kmeans/iterations.h"
#include "jobs/kmeans/partition.h"
#include "jobs/kmeans/seeding/seeding.h"
#include "search/methods.h"

namespace nearkit::detail {

class Engine {
 public:
  virtual ~Engine() = default;

  /// As kmeans_plusplus.
  virtual Matrix<double> seeds(Shard& shard, const SeedingOptions& options, SeedingState from) = 0;
  /// Fills in the values of the last seeds, if they were left on a device.
  virtual void complete_seeds(Matrix<double>& /*seeds*/) {}

  /// The steps of a fit from this state, over all the ranks. They must not outlive the engine.
  virtual std::unique_ptr<Iterations> iterations(Shard& shard, LloydState& state) = 0;
};

/// With the centers on the host. The partition has this rank's rows, and the steps join it to those of the others.
std::unique_ptr<Iterations> host_iterations(Shard& shard, std::unique_ptr<Partition> partition, LloydState& state);

/// An engine that only makes the passes over the rows. The draws and the centers are the host's.
class PassEngine : public Engine {
 public:
  Matrix<double> seeds(Shard& shard, const SeedingOptions& options, SeedingState from) final {
    return kmeans_plusplus(shard, *rounds(shard), options, std::move(from));
  }

  std::unique_ptr<Iterations> iterations(Shard& shard, LloydState& state) final {
    return host_iterations(shard, partition(shard, state.centers), state);
  }

  /// Fresh rounds for kmeans_plusplus. They must not outlive the engine.
  virtual std::unique_ptr<SeedRounds> rounds(Shard& shard) = 0;

  /// A fresh partition for a fit from these centers. It must not outlive the engine.
  virtual std::unique_ptr<Partition> partition(Shard& shard, const Matrix<double>& centers) = 0;
};

/// Works on rows in host memory. A fit will take up to `iterations`, after k-means++ with so many candidates.
std::unique_ptr<Engine> host_engine(Context& context, const Dataset& dataset, int64_t k, const Methods& methods,
                                    int iterations, int candidates = 0);

/// Beyond this many rows, boxes on all the threads do as well as sorted_engine.
constexpr int64_t kMostSortedRows = 1 << 16;

/// Works on one thread. Null unless the data is one dense column under l2, and there is memory to spare.
std::unique_ptr<Engine> sorted_engine(Context& context, const Dataset& dataset);

/// Passes over the shard's chunks. Seeding may spend `list_row_bytes` for each row on saving passes.
std::unique_ptr<Engine> streamed_engine(const Methods& methods, int64_t list_row_bytes);

}  // namespace nearkit::detail
