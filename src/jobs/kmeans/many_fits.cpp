#include "jobs/kmeans/many_fits.h"

#include <atomic>
#include <chrono>
#include <thread>

#include "jobs/kmeans/host_partition.h"
#include "jobs/kmeans/kmeans.h"
#include "jobs/kmeans/seeding.h"

namespace nearkit::detail {

int64_t least_fit_bytes(const Dataset& whole, int64_t rows, int64_t k, int64_t threads) {
  constexpr int64_t kRowBytes = kSeedingRowBytes + kBytes<int32_t>;
  return rows * kRowBytes + ClusterSums::bytes(summands_of(whole), k) +
         fit_center_bytes(kFitCopies + 3, k, whole.cols()) + scratch_bytes(threads, rows, whole.cols());
}

/// Only the calling thread may use the progress callback, so it keeps polling until the others have finished too.
void fit_side_by_side(Context& context, int64_t count, const Progress& before,
                      const std::function<void(int64_t i, int worker)>& fit) {
  std::atomic<int64_t> next = 0, finished = 0;
  context.parallel(std::min<int64_t>(count, context.workers()), [&](int64_t, int worker) {
    try {
      for (int64_t i = next++; i < count; i = next++) {
        context.poll();
        if (worker == 0) context.report({before.stage, before.done + finished, before.total});
        fit(i, worker);
        ++finished;
      }
      for (; worker == 0 && finished < count; context.poll())
        std::this_thread::sleep_for(std::chrono::microseconds(50));
    } catch (...) {
      // The first fault is the cause, and the others are the fits that it cancelled.
      if (context.abandon()) throw;
    }
  });
}

}  // namespace nearkit::detail
