#include "mpi/communicator.h"

#include <array>

#include "jobs/kmeans/kmeans.h"
#include "nearkit/mpi.h"
#include "runtime/fault.h"

namespace nearkit {
namespace detail {
namespace {

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> message{};
  int length = 0;
  MPI_Error_string(status, message.data(), &length);
  throw Error(text("MPI failed: ", message.data()));
}

}  // namespace

Communicator::Communicator(MPI_Comm callers) {
  int started = 0, finished = 0, between_groups = 0;
  check(MPI_Initialized(&started));
  check(MPI_Finalized(&finished));
  if (started == 0 || finished != 0)
    throw InvalidInput("MPI is not running: call this between MPI_Init and MPI_Finalize");
  if (callers == MPI_COMM_NULL) refuse("communicator", "it is MPI_COMM_NULL");
  check(MPI_Comm_test_inter(callers, &between_groups));
  if (between_groups != 0) refuse("communicator", "it must be an intracommunicator");

  int rank = 0, size = 0, on_machine = 0;
  MPI_Comm machine = MPI_COMM_NULL;
  check(MPI_Comm_rank(callers, &rank));
  check(MPI_Comm_size(callers, &size));
  check(MPI_Comm_split_type(callers, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine));
  check(MPI_Comm_size(machine, &on_machine));
  check(MPI_Comm_free(&machine));
  set_place(rank, size, on_machine);
  check(MPI_Comm_dup(callers, &own_));
  check(MPI_Comm_set_errhandler(own_, MPI_ERRORS_RETURN));
}

Communicator::~Communicator() { MPI_Comm_free(&own_); }

void Communicator::add_up(std::span<int64_t> words) {
  constexpr size_t kMostWords = 1 << 27;
  for (size_t at = 0; at < words.size(); at += kMostWords) {
    const auto count = static_cast<int>(std::min(kMostWords, words.size() - at));
    check(MPI_Allreduce(MPI_IN_PLACE, &words[at], count, MPI_INT64_T, MPI_SUM, own_));
  }
}

}  // namespace detail

namespace {

/// Whatever may throw on one rank alone, such as a source's rows(), happens within together().
template <class Data>
KMeansResult fit_together(MPI_Comm communicator, Data& data, int64_t k, const KMeansOptions& options) {
  detail::Communicator ranks(communicator);
  KMeansResult result;
  ranks.together([&] { result = detail::kmeans(ranks, data, k, options); });
  return result;
}

}  // namespace

KMeansResult mpi::kmeans(MPI_Comm communicator, const MatrixView& data, int64_t k, const KMeansOptions& options) {
  return fit_together(communicator, data, k, options);
}

KMeansResult mpi::kmeans(MPI_Comm communicator, RowSource& data, int64_t k, const KMeansOptions& options) {
  return fit_together(communicator, data, k, options);
}

}  // namespace nearkit
