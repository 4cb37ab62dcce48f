
#include <algorithm>
#include <cmath>
#include <map>
#include <memory>

#include "measure.h"
#include "nearkit/error.h"
#include "runtime/compiled_kernel.h"
#include "runtime/context.h"
#include "runtime/host/stopwatch.h"
#include "runtime/text.h"

namespace nearkit::detail::table {
extern const KernelRows multiply_adds, read_sum;
}

namespace nearkit::bench {
namespace {

using check::Tally;
using check::Tensor;
using check::Unit;
using detail::CompiledKernel;
using detail::Target;
using enum ElementType;

constexpr int64_t kCacheBytes = 128 << 10, kMemoryBytes = int64_t{512} << 20, kTaskBytes = 1 << 20;

Job multiply_job(Target target, ElementType type, Unit unit) {
  // The stream stays in the first cache.
  constexpr int32_t kSteps = 64, kRounds = 256;
  const CompiledKernel kernel(detail::table::multiply_adds, target, type);
  const ElementType sum_type = type == uint8 ? int32 : type;
  const int64_t depth = kernel.parameter("depth"), lanes = kernel.parameter("bytes") / element_size(sum_type);
  const Tensor stream(depth == 2 ? int16 : type, {lanes * depth, 4, kSteps}), sums(sum_type, {lanes, 4, 3});
  const Tensor held(depth == 1 ? type : depth == 2 ? int16 : int8, {lanes * depth, 3});
  for (int64_t i = 0; i < lanes * depth * 4 * kSteps; ++i) stream.set(2, i);
  held.fill([](int64_t, int64_t) { return 3; });
  const int64_t products = depth * kSteps * kRounds;
  const auto check = [=] {
    Tally tally;
    for (int64_t i = 0; i < lanes * 12; ++i) tally.same_bits(sums(i), static_cast<double>(6 * products), "sums", i);
    return tally;
  };
  return {[=] { kernel(stream, held, kRounds, sums); }, check, {unit, 2 * products * lanes * 12}};
}

/// Reads `tasks` blocks of `task_bytes`, `rounds` times each, on these threads.
Job read_job(Target target, int threads, int64_t tasks, int64_t task_bytes, int rounds) {
  struct State {
    Execution execution;
    detail::Context context{execution, "read"};
    detail::Storage<uint32_t> values{};
    std::vector<uint32_t> totals{};
  };
  const int64_t count = task_bytes / 4;
  const std::shared_ptr<State> state(
      new State{.execution = {.threads = threads, .target = std::string(target.name())}});
  state->values.reserve(tasks * count, 3);
  state->totals.resize(tasks);
  const auto call = [=, kernel = CompiledKernel(detail::table::read_sum, target, uint32)] {
    state->context.parallel(tasks * rounds, [&](int64_t task, int) {
      task %= tasks;
      kernel(detail::Array::vector(&state->values[task * count], count), detail::Array(&state->totals[task], {}));
    });
  };
  const auto check = [=] {
    Tally tally;
    for (const uint32_t total : state->totals) tally.same_integer(total, 3 * count, "total");
    return tally;
  };
  return {call, check, {Unit::bytes, tasks * task_bytes * rounds}};
}

struct Limit {
  std::string_view name;
  Job (*prepare)(Target);
};

/// In the order of check::Unit, and then memory.
constexpr std::array<Limit, 5> kLimits{{
    {"cache", [](Target target) { return read_job(target, 1, 1, kCacheBytes, 64); }},
    {"float32", [](Target target) { return multiply_job(target, float32, Unit::float32_operations); }},
    {"float64", [](Target target) { return multiply_job(target, float64, Unit::float64_operations); }},
    {"uint8", [](Target target) { return multiply_job(target, uint8, Unit::int8_operations); }},
    {"memory", [](Target target) { return read_job(target, 0, kMemoryBytes / kTaskBytes, kTaskBytes, 1); }},
}};

bool measurable(Target target) { return CompiledKernel::exists(detail::table::read_sum, target, uint32); }

double best_rate(const Job& job) {
  const double best = detail::best_seconds([&] { job.call(); }, 0.2);
  if (const Tally tally = job.check(); tally.mismatches() > 0) throw Error("wrong limit: " + tally.first_mismatch());
  return static_cast<double>(job.work.amount) / best;
}

double rate_of(const Limit& limit, std::string_view target_name) {
  static std::map<std::pair<std::string_view, int>, double> rates;
  const Target target = detail::named_target(target_name);
  double& rate = rates[{limit.name, target.index}];
  if (rate == 0 && measurable(target)) rate = best_rate(limit.prepare(target));
  return rate;
}

}  // namespace

double kernel_limit(Unit unit, std::string_view target) {
  return rate_of(kLimits.at(static_cast<size_t>(unit)), target);
}

double memory_limit(std::string_view target) { return rate_of(kLimits.back(), target); }

void add_limit_benchmarks() {
  for (const Limit& limit : kLimits) {
    for (const TargetInfo& target : targets()) {
      if (!target.available || !measurable(detail::named_target(target.name))) continue;
      add_benchmark(detail::text("limit/", limit.name, "/", target.name), [limit, name = target.name] {
        const double rate = rate_of(limit, name);
        Job job = limit.prepare(detail::named_target(name));
        job.limit = rate;
        return job;
      });
    }
  }
}

}  // namespace nearkit::bench
