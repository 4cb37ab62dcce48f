// For jobs that are made of many separate fits: a batch, codebooks, the classifier and the hierarchical start.
#pragma once

#include <map>
#include <mutex>

#include "jobs/kmeans/fit_memory.h"

namespace nearkit::detail {

struct FitSize {
  int64_t rows = 0, cols = 0, k = 0;
  int64_t bytes = 0;  // What it should have in order to run on one thread, beside others.

  [[nodiscard]] double work() const { return static_cast<double>(rows * cols) * static_cast<double>(k); }
};

/// Calls fit(i, allowance, worker) for each of the sizes, the largest first. Small fits get a thread each and a share
/// of `room` bytes. Before them, the others take turns with all of both, as all do on a GPU.
void fit_many(Context& context, std::string_view stage, std::span<const FitSize> sizes, int64_t room,
              const std::function<void(int64_t i, const Allowance&, int worker)>& fit);

/// The room that the context has for fits, of which the neediest takes `least` bytes. Throws if the limit forbids that.
int64_t room_for_fits(Context& context, int64_t least);

/// The warnings of the first few fits that have any, each after its name and number, as in "subspace 3: ".
class FitWarnings {
 public:
  /// Threads may call it at once.
  void add(int64_t fit, std::vector<std::string> warnings);
  void pass_on(Context& context, std::string_view name) const;

 private:
  std::mutex mutex_;
  std::map<int64_t, std::vector<std::string>> first_;
  size_t count_ = 0;
};

}  // namespace nearkit::detail
