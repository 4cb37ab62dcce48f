// nearkit/mpi.h as release 0.1 has it. Runs on any number of ranks, which each hold the same four rows.
#include "nearkit/mpi.h"

#include <gtest/gtest.h>

#include "caller.h"

namespace nearkit::test {
namespace {

TEST(Ranks, KMeans) {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const Matrix<double> rows = four_rows();
  EXPECT_EQ(returns<KMeansResult>(mpi::kmeans(MPI_COMM_WORLD, rows, 2)).inertia, 4 * ranks);
  EXPECT_EQ(mpi::kmeans(MPI_COMM_WORLD, {rows.values.data(), 4, 2}, 2, {.weights = Reals(4, 3)}).inertia, 12 * ranks);

  MatrixSource source(rows);
  EXPECT_EQ(returns<KMeansResult>(mpi::kmeans(MPI_COMM_WORLD, source, 2)).inertia, 4 * ranks);
  EXPECT_EQ(mpi::kmeans(MPI_COMM_WORLD, source, 2, {.initial_centers = two_centers()}).labels, (Int32s{0, 0, 1, 1}));
}

}  // namespace
}  // namespace nearkit::test

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
