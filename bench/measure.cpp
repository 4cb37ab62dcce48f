#include "measure.h"

#include <benchmark/benchmark.h>

#include <cstdio>
#include <vector>

#include "nearkit/error.h"
#include "nearkit/scan.h"
#include "runtime/context.h"
#include "runtime/host/stopwatch.h"

namespace nearkit::bench {
namespace {

/// Whether any benchmark found a wrong result or threw.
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

  const detail::Stopwatch stopwatch;
  for ([[maybe_unused]] auto iteration : state) job.call();
  const double rate = static_cast<double>(job.work.amount * state.iterations()) / stopwatch.seconds();
  state.counters[rate_name(job.work.unit)] = rate / 1e9;
  if (job.limit > 0) {
    state.counters["limit"] = job.limit / 1e9;
    state.counters["percent"] = 100 * rate / job.limit;
  }

  if (job.serial_share) state.counters["serial_percent"] = 100 * job.serial_share();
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

}  // namespace nearkit::bench

int main(int argc, char** argv) {
  using namespace nearkit::bench;
  // There are hundreds of benchmarks. This comes first, so that the user's own setting overrides it.
  std::string min_time = "--benchmark_min_time=0.2";
  std::vector<char*> arguments(argv, argv + argc);
  arguments.insert(arguments.begin() + 1, min_time.data());
  int count = argc + 1;
  benchmark::Initialize(&count, arguments.data());
  constexpr std::string_view kCandidate = "--candidate=";
  const std::string_view last = arguments[count - 1];
  const bool candidate = last.starts_with(kCandidate);
  if (benchmark::ReportUnrecognizedArguments(candidate ? count - 1 : count, arguments.data())) return 2;

  try {
    if (candidate) {
      add_candidate_benchmarks(last.substr(kCandidate.size()));
    } else {
      add_limit_benchmarks();
      add_kernel_benchmarks();
      add_call_benchmarks();
      add_card_benchmarks();
      add_prepared_benchmarks();
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "nearkit-bench: %s\n", error.what());
    return 1;
  }
  const size_t selected = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return selected == 0 || failed ? 1 : 0;
}
