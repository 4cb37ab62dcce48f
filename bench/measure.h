// What all the benchmarks share: the timing loop, its counters and its verdict.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "check/case.h"

namespace nearkit::bench {

/// Inputs that are ready to be timed.
struct Job {
  std::function<void()> call;
  /// Runs after the timed calls.
  std::function<check::Tally()> check;
  check::Work work;
  /// The machine's best rate for that work, in units a second, or 0 if it is not known.
  double limit = 0;
  std::function<double()> serial_share{};  // Of the calls so far, if the job measures that.
};

/// `prepare` runs only if the benchmark is selected, and then once.
void add_benchmark(const std::string& name, const std::function<Job()>& prepare);

void add_limit_benchmarks();
void add_kernel_benchmarks();
void add_call_benchmarks();
void add_card_benchmarks();
void add_prepared_benchmarks();
/// Takes "<name of a row of the table>,<parameters>,<shared object>".
void add_candidate_benchmarks(std::string_view description);

/// The target of a call with default options, and whether that is a GPU target.
std::string default_target();
bool default_is_gpu();

// The best rates that this machine reaches, each measured once in a run, when it is first needed.

/// One thread's operations a second, or its bytes a second from a block that stays in the second cache. 0 for a
/// target that has no measuring loop.
double kernel_limit(check::Unit unit, std::string_view target);

/// The bytes a second that all the threads read from memory.
double memory_limit(std::string_view target);

}  // namespace nearkit::bench
