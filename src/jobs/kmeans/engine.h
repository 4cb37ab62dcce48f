// Where a fit's rows live, and what works on them. Seeding and the Lloyd loop are the same for every engine.
#pragma once

#include <memory>

#include "jobs/kmeans/partition.h"
#include "jobs/kmeans/seed_rounds.h"
#include "search/methods.h"

namespace nearkit::detail {

class Engine {
 public:
  virtual ~Engine() = default;

  /// Fresh rounds for kmeans_plusplus, on a sampler with blocks of that size. They must not outlive the engine.
  virtual int sampler_block_rows() = 0;
  virtual std::unique_ptr<SeedRounds> rounds(D2Sampler& sampler) = 0;

  /// A fresh partition for a fit from these centers. It must not outlive the engine.
  virtual std::unique_ptr<Partition> partition(const Matrix<double>& centers) = 0;
};

/// Works on rows in host memory. A fit will take up to `iterations`.
std::unique_ptr<Engine> host_engine(Context& context, const Dataset& dataset, int64_t k, const Methods& methods,
                                    int iterations);

/// Keeps the rows on the context's GPU target, or as many of them as fit.
std::unique_ptr<Engine> device_engine(Context& context, const Dataset& dataset, int64_t k, const Methods& methods);

/// Passes over the shard's chunks. Seeding may spend `list_row_bytes` for each row on saving passes.
std::unique_ptr<Engine> streamed_engine(Shard& shard, const Methods& methods, int64_t list_row_bytes);

/// Joins this rank's partition to those of the others. Only the labels remain its own.
std::unique_ptr<Partition> joint_partition(Shard& shard, std::unique_ptr<Partition> own);

}  // namespace nearkit::detail
