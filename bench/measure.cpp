#include "measure.h"

#include <benchmark/benchmark.h>

#include <chrono>

#include "nearkit/error.h"
#include "nearkit/scan.h"
#include "runtime/context.h"

namespace nearkit::bench {
namespace {

bool failed = false;

const char* rate_name(check::Unit unit) {
  if (unit == check::Unit::bytes) return "GB/s";
  return unit == check::Unit::int8_operations ? "GOP/s" : "GFLOP/s";
}

void measure(benchmark::State& state, const std::string& name, const std::function<Job()>& prepare) {
  // Google Benchmark comes back until a run is long enough. The inputs are kept until the next benchmark starts,
  // and only the first run is checked, since a reference is far slower than its kernel.
  static std::string current;
  static Job job;
  const bool fresh = current != name;
  if (fresh) {
    current.clear();
    job = {};
    job = prepare();
    job.call();  // Touches the outputs' pages.
  }

  const auto start = std::chrono::steady_clock::now();
  for ([[maybe_unused]] auto iteration : state) job.call();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  const double rate = static_cast<double>(job.work.amount * state.iterations()) / elapsed.count();
  state.counters[rate_name(job.work.unit)] = rate / 1e9;
  if (job.limit > 0) {
    state.counters["limit"] = job.limit / 1e9;
    state.counters["percent"] = 100 * rate / job.limit;
  }

  if (!fresh) return;
  const check::Tally tally = job.check();
  if (tally.mismatches() > 0) throw Error("wrong result: " + tally.first_mismatch());
  current = name;
}

}  // namespace

void add_benchmark(const std::string& name, const std::function<Job()>& prepare) {
  const auto run = [=](benchmark::State& state) {
    try {
      measure(state, name, prepare);
    } catch (const std::exception& error) {
      failed = true;
      state.SkipWithError(error.what());
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), run)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

std::string default_target() {
  const Execution execution;
  return detail::Context(execution, "").finish(ScanResult{}).target;
}

bool default_is_gpu() {
  const Execution execution;
  return detail::Context(execution, "").on_gpu();
}

bool any_failed() { return failed; }

}  // namespace nearkit::bench
