// Where a fit's rows live, and what works on them. Seeding and the Lloyd loop are the same for every engine.
#pragma once

#include <memory>

#include "kmeans/partition.h"
#include "kmeans/seed_rounds.h"
#include "search/methods.h"

namespace nearkit::detail {

class Engine {
 public:
  virtual ~Engine() = default;

  /// Fresh rounds for kmeans_plusplus, on a lottery with blocks of that size. They must not outlive the engine.
  virtual int lottery_block_rows() = 0;
  virtual std::unique_ptr<SeedRounds> rounds(Lottery& lottery) = 0;

  /// A fresh partition for a fit from these centers. It must not outlive the engine.
  virtual std::unique_ptr<Partition> partition(const Matrix<double>& centers) = 0;
};

/// Works on rows in host memory. `iterating` says that there will be more than one labelling.
std::unique_ptr<Engine> host_engine(Context& context, const Dataset& dataset, int64_t k, const Methods& methods,
                                    bool iterating);

/// Keeps the rows on the context's GPU target, or as many of them as fit.
std::unique_ptr<Engine> device_engine(Context& context, const Dataset& dataset, int64_t k, const Methods& methods);

/// Passes over the share's chunks. Seeding may spend `list_row_bytes` for each row on saving passes.
std::unique_ptr<Engine> streamed_engine(Share& share, const Methods& methods, int64_t list_row_bytes);

/// Joins this rank's partition to those of the others. Only the labels remain its own.
std::unique_ptr<Partition> joint_partition(Share& share, std::unique_ptr<Partition> own);

}  // namespace nearkit::detail
