// Where and with what a call runs. None of it changes a result.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace nearkit {

struct Progress {
  std::string_view stage;  ///< "seeding" or "iterating" in k-means, else the name of the call.
  int64_t done = 0;        ///< Steps finished in this stage.
  int64_t total = 0;       ///< The most steps that the stage can take.
};

struct Execution {
  /// 0 takes NEARKIT_THREADS, or else the CPUs that affinity and quota leave to the process.
  int threads = 0;
  /// "auto" (the best CPU target), "gpu" (a GPU if one works, else the CPU with a warning), or a name from
  /// targets(). Empty takes NEARKIT_TARGET, or else "auto".
  std::string target{};
  /// The most bytes that the call may allocate for data and state, on the host or the device. 0 sets no limit.
  int64_t memory = 0;
  /// Called on the calling thread, between steps and during long ones. Returning false throws Cancelled.
  std::function<bool(const Progress&)> progress{};
};

enum class TargetKind { cpu, gpu };

struct TargetInfo {
  std::string name;
  TargetKind kind = TargetKind::cpu;
  bool available = false;   ///< Whether it can run on this machine.
  std::string description;  ///< Its instructions or its device, or why it is not available.
};

/// Every target in this build. CPU targets come first, from the plainest to the fastest. Then come "opencl" and
/// "cuda", and where one has several devices, "opencl:0" and so on. Loads the GPU drivers to ask them, after which
/// a child of fork can use only the CPU.
std::vector<TargetInfo> targets();

/// The library's version, as "major.minor.patch".
std::string_view version();

}  // namespace nearkit
