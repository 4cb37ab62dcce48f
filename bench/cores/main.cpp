// Models a default fit on many cores. The linker puts the function below in place of the thread pool, so the tasks of
// each parallel round run one after another, and each goes to the worker that would be free first. A round costs 2
// microseconds besides. Sharing memory costs nothing, so the model is optimistic.
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <map>

#include "nearkit/nearkit.h"
#include "runtime/host/stopwatch.h"
#include "runtime/host/thread_pool.h"

namespace {

using nearkit::detail::Stopwatch;
using nearkit::detail::ThreadPool;

constexpr double kRoundSeconds = 2e-6;

/// The wall clock is finer, but it also counts the time that other programs are given.
class OwnTime {
 public:
  [[nodiscard]] double seconds() const {
    const double passed = wall_.seconds();
    return std::min(passed, processor_seconds() - began_);
  }

 private:
  static double processor_seconds() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
  }

  double began_ = processor_seconds();
  Stopwatch wall_;
};

struct Times {
  double serial = 0, parallel = 0;
  int64_t rounds = 0;

  [[nodiscard]] double total() const { return serial + parallel; }
};

Times times;
OwnTime since_last_round;

Times model_fit(const nearkit::MatrixView& data, int64_t k, int cores, const std::string& target) {
  times = {};
  since_last_round = {};
  nearkit::kmeans(data, k, {.execution = {.threads = cores, .target = target}});
  times.serial += since_last_round.seconds();
  return times;
}

}  // namespace

void model_round(ThreadPool* pool, int64_t count, const ThreadPool::Task& task) __asm__(
    "__wrap__ZN7nearkit6detail10ThreadPool3runElRKSt8functionIFvliEE");

void model_round(ThreadPool* pool, int64_t count, const ThreadPool::Task& task) {
  if (count <= 1 || pool->size() == 1) {
    for (int64_t i = 0; i < count; ++i) task(i, 0);
    return;
  }
  times.serial += since_last_round.seconds();
  std::vector<double> busy(std::min<int64_t>(count, pool->size()));
  for (int64_t i = 0; i < count; ++i) {
    const auto worker = std::ranges::min_element(busy);
    const OwnTime clock;
    task(i, static_cast<int>(worker - busy.begin()));
    *worker += clock.seconds();
  }
  ++times.rounds;
  times.parallel += std::ranges::max(busy) + kRoundSeconds;
  since_last_round = {};
}

/// The matrix is the end of the file, as in a .npy file.
int main(int argc, char** argv) try {
  using enum nearkit::ElementType;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 9) throw nearkit::Error("usage: nearkit-cores FILE TYPE C|F ROWS COLS K CORES REPEATS TARGET");
  const std::map<std::string, nearkit::ElementType> types{
      {"uint8", uint8}, {"float16", float16}, {"float32", float32}, {"float64", float64}};
  const nearkit::ElementType type = types.at(words[1]);
  const int64_t rows = std::stoll(words[3]), cols = std::stoll(words[4]), k = std::stoll(words[5]);
  const int64_t size = nearkit::element_size(type);
  std::vector<char> bytes(rows * cols * size);
  if (!std::ifstream(words[0], std::ios::binary)
           .seekg(-std::ssize(bytes), std::ios::end)
           .read(bytes.data(), std::ssize(bytes)))
    throw nearkit::Error("cannot read " + words[0]);
  const bool by_column = words[2] == "F";
  const nearkit::MatrixView data(bytes.data(), type, rows, cols, by_column ? size : cols * size,
                                 by_column ? rows * size : size);

  std::vector<Times> one, many;
  for (int turn = 0; turn < std::max(std::stoi(words[7]), 1); ++turn) {
    one.push_back(model_fit(data, k, 1, words[8]));
    many.push_back(model_fit(data, k, std::stoi(words[6]), words[8]));
  }
  const Times best = std::ranges::min(many, {}, &Times::total);
  std::printf("{\"one_core\": %g, \"many_cores\": %g, \"serial\": %g, \"rounds\": %s}\n",
              std::ranges::min(one, {}, &Times::total).total(), best.total(), best.serial,
              std::to_string(best.rounds).c_str());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
