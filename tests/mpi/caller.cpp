// Uses nearkit::mpi as an application would, and says on rank 0 what it found.
#include <cmath>
#include <cstdio>
#include <random>
#include <utility>

#include "nearkit/error.h"
#include "nearkit/mpi.h"

namespace {

constexpr int64_t kRows = 900, kCols = 20;

struct Slice : nearkit::RowSource {
  Slice(const float* first, int64_t size) : values(first), count(size) {}
  [[nodiscard]] int64_t rows() const override { return count; }
  [[nodiscard]] int64_t cols() const override { return kCols; }
  [[nodiscard]] nearkit::ElementType type() const override { return nearkit::ElementType::float32; }
  void read(int64_t first, int64_t size, void* out) override {
    std::copy_n(values + first * kCols, size * kCols, static_cast<float*>(out));
  }

  const float* values;
  int64_t count;
};

/// Returns the number of things that this rank found wrong.
int check(MPI_Comm communicator) {
  int rank = 0, size = 0;
  MPI_Comm_rank(communicator, &rank);
  MPI_Comm_size(communicator, &size);
  // The shares grow with the rank, and rank 0 has none unless it is alone.
  const auto cut = [&](int64_t at) { return at == size ? kRows : kRows * at * (at - 1) / size / size; };
  const int64_t first = cut(rank), count = cut(rank + 1) - first;
  std::mt19937 random;
  std::vector<float> values(kRows * kCols);
  for (float& value : values) value = static_cast<float>(random() % 1000) / 7;
  const nearkit::MatrixView own(&values[first * kCols], count, kCols);
  Slice source(&values[first * kCols], count);

  const nearkit::KMeansOptions options{.max_iter = 5, .seed = 3};
  const nearkit::KMeansResult expected = nearkit::kmeans({values.data(), kRows, kCols}, 10, options);
  const auto is_wrong = [&](const nearkit::KMeansResult& fit) {
    const std::vector labels(expected.labels.begin() + first, expected.labels.begin() + first + count);
    return fit.centers != expected.centers || fit.scores != expected.scores || fit.labels != labels ? 1 : 0;
  };
  int wrong = is_wrong(nearkit::mpi::kmeans(communicator, own, 10, options));

  const float last = std::exchange(values.back(), NAN);
  try {
    nearkit::mpi::kmeans(communicator, own, 10, options);
    ++wrong;
  } catch (const nearkit::InvalidInput& error) {
    wrong += std::string(error.what()) == "data: row 899, column 19 is NaN" ? 0 : 1;
  }
  values.back() = last;
  return wrong + is_wrong(nearkit::mpi::kmeans(communicator, source, 10, options));
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0, rank = 0, wrong = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  // With five ranks, these are communicators of five, of three and two, and of one.
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  try {
    for (MPI_Comm communicator : {MPI_COMM_WORLD, half, MPI_COMM_SELF}) wrong += check(communicator);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) std::printf("%d wrong\n", wrong);
  MPI_Comm_free(&half);
  MPI_Finalize();
}
