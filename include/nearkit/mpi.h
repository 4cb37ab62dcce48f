// k-means on rows that are spread over the ranks of an MPI communicator. Link nearkit::mpi.
#pragma once

#include <mpi.h>

#include "nearkit/kmeans.h"
#include "nearkit/row_source.h"

namespace nearkit::mpi {

/// Gives the bits that nearkit::kmeans gives on all the ranks' rows, taken in the order of the ranks.
///
/// Every rank calls it, with its own rows and their weights. A rank may have no rows. `execution` is each rank's own,
/// `checkpoint` is that of rank 0, and all other arguments must agree. The result holds the labels of this rank's
/// rows, and is otherwise the same on every rank.
///
/// If one rank fails, all throw with its message, in which rows count through all the ranks. Only the calling thread
/// uses MPI, so MPI_THREAD_FUNNELED will do.
KMeansResult kmeans(MPI_Comm communicator, const MatrixView& data, int64_t k, const KMeansOptions& options = {});
KMeansResult kmeans(MPI_Comm communicator, RowSource& data, int64_t k, const KMeansOptions& options = {});

}  // namespace nearkit::mpi
