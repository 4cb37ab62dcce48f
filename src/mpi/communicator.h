// The ranks of an MPI communicator.
#pragma once

#include <mpi.h>

#include "data/parts/ranks.h"

namespace nearkit::detail {

/// Works on a duplicate, so that its messages never meet the caller's, and its errors are exceptions.
class Communicator final : public Ranks {
 public:
  /// All ranks make one together.
  explicit Communicator(MPI_Comm callers);
  ~Communicator() override;

 private:
  void add_up(std::span<int64_t> words) override;

  MPI_Comm own_ = MPI_COMM_NULL;
};

}  // namespace nearkit::detail
