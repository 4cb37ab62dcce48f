// nearkit-mpi: the tool's kmeans command, with each rank on its shard of the rows.
#include <cstdio>

#include "cli/command.h"
#include "mpi/communicator.h"

int main(int argc, char** argv) {
  using namespace nearkit;
  int provided = 0, status = 1;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  try {
    detail::Communicator ranks(MPI_COMM_WORLD);
    status = cli::run_tool(argc, argv, {cli::kmeans_command(ranks)}, ranks);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "nearkit: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  // No rank ends, and so has the others killed, before rank 0 has spoken.
  MPI_Bcast(&status, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Finalize();
  return status;
}
