#include <benchmark/benchmark.h>

#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "measure.h"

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
      add_fit_benchmarks();
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "nearkit-bench: %s\n", error.what());
    return 1;
  }
  const size_t selected = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return selected == 0 || any_failed() ? 1 : 0;
}
