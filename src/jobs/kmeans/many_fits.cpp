#include "jobs/kmeans/many_fits.h"

#include <atomic>
#include <chrono>
#include <numeric>
#include <thread>

#include "jobs/kmeans/kmeans.h"

namespace nearkit::detail {
namespace {

/// A fit with fewer rows x columns x centers gains nothing from a second thread.
constexpr double kLeastSharedWork = 0x1p20;

/// A thread keeps up to this much of what its fits free.
constexpr int64_t kKeptBytes = 2 << 20;

constexpr size_t kMostWarnings = 10;

/// Lets one small fit after another use the same memory, which is then in cache and costs no call of the allocator.
class Scratch {
 public:
  /// For Recycler::Use. A large fit gets none, since what its seeding frees has to serve its iterations in other sizes.
  Recycler* recycler_for(int64_t bytes) {
    if (bytes > kKeptBytes || budget_.used > kKeptBytes) {
      recycler_.reset();
      budget_.used = 0;
    }
    if (bytes > kKeptBytes) return nullptr;
    return recycler_ ? &*recycler_ : &recycler_.emplace(budget_);
  }

 private:
  Recycler::Budget budget_;
  std::optional<Recycler> recycler_;
};

/// Calls fit(i, worker) on one thread for each i below `count`, in that order. Progress counts on from `before`. Only
/// the calling thread may use the progress callback, so it keeps polling until the others have finished too.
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

}  // namespace

void fit_many(Context& context, std::string_view stage, std::span<const FitSize> sizes, int64_t room,
              const std::function<void(int64_t i, const Allowance&, int worker)>& fit) {
  const int workers = context.workers();
  const int64_t count = std::ssize(sizes);
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t i) { return sizes[i].work(); });
  double total = 0;
  for (const FitSize& size : sizes) total += size.work();

  // A fit takes a turn if it is more than one thread's share, or would leave threads idle at the end.
  const std::span<int64_t> lone = std::ranges::stable_partition(order, [&](int64_t i) {
    return context.on_gpu() || sizes[i].bytes > room / workers ||
           sizes[i].work() > std::max(total / workers, kLeastSharedWork);
  });
  int64_t turns = count - std::ssize(lone);
  if (const int64_t last = std::ssize(lone) % workers; last > 0 && sizes[lone.back()].work() > kLeastSharedWork) {
    std::ranges::rotate(lone, lone.end() - last);
    turns += last;
  }

  const auto run = [&](int64_t at, const Allowance& allowance, int worker) {
    within_limit(context.memory_limit(), [&] { fit(order[at], allowance, worker); });
  };
  for (int64_t at = 0; at < turns; ++at) {
    context.report({stage, at, count});
    // The limit would hold for a device too, where the promise does not apply.
    run(at, {.threads = workers, .memory = context.on_gpu() && context.memory_limit() == 0 ? 0 : room}, 0);
  }
  PerWorker<Scratch> scratch(context);
  fit_side_by_side(context, count - turns, {stage, turns, count}, [&](int64_t i, int worker) {
    const Recycler::Use use(scratch[worker].recycler_for(sizes[order[turns + i]].bytes));
    run(turns + i, {.threads = 1, .memory = room / workers}, worker);
  });
}

int64_t room_for_fits(Context& context, int64_t least) {
  context.require_memory(least);
  context.release_memory(least);
  return std::max(least, context.optional_room());
}

void FitWarnings::add(int64_t fit, std::vector<std::string> warnings) {
  if (warnings.empty()) return;
  const std::lock_guard lock(mutex_);
  first_[fit] = std::move(warnings);
  if (++count_ > kMostWarnings) first_.erase(std::prev(first_.end()));
}

void FitWarnings::pass_on(Context& context, std::string_view name) const {
  for (const auto& [fit, warnings] : first_) {
    for (const std::string& warning : warnings) context.warn(text(name, " ", fit, ": ", warning));
  }
  if (count_ > kMostWarnings) context.warn(text("in all, ", count_, " ", name, "s have warnings"));
}

}  // namespace nearkit::detail
