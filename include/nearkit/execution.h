// Where and with what a call runs. None of it changes an exact result. The last bits of interpolated means and of KL
// divergences may differ between targets.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "nearkit/version.h"

namespace nearkit {
namespace detail {
struct ProfileState;
}

/// The parameters that tune() or `nearkit tune` chose for one processor and one target. Copies share their memory.
class Profile {
 public:
  /// The built-in defaults.
  Profile() = default;
  /// Reads the file now. If it is missing, damaged or from other hardware, calls warn of that and use the defaults.
  explicit Profile(const std::string& path);

  /// What its file holds, for saving it.
  [[nodiscard]] std::string text() const;

 private:
  friend struct detail::ProfileState;
  std::shared_ptr<const detail::ProfileState> state_;
};

struct Progress {
  std::string_view stage;  ///< For display, such as "checking", "seeding", "iterating" or the name of the call.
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
  /// Lends the application's threads, in place of the call's own: it should queue the job on its pool. The calling
  /// thread works too and never waits for a job to start, so a pool that is busy, or that made the call, is safe.
  /// A job that starts after the call has returned does nothing.
  std::function<void(std::function<void()> job)> submit{};
  /// Applies when the call runs on the target that was tuned.
  Profile profile{};
  /// Under a CUDA target, the CUstream or cudaStream_t to work in. The call waits for it before it returns. With none,
  /// arrays in the device's memory are read after all that the legacy default stream has been given.
  void* stream = nullptr;
};

enum class TargetKind { cpu, gpu };

struct TargetInfo {
  std::string name;
  TargetKind kind = TargetKind::cpu;
  bool available = false;   ///< Whether it can run on this machine.
  std::string description;  ///< Its instructions or its device, or why it is not available.
};

/// Every target in this build. CPU targets come first, from the plainest to the fastest. Then come "opencl" and
/// "cuda", and where one has several devices, "opencl:0" and so on. "cuda-sm80" is what "cuda" runs on a card with
/// tensor cores. Loads the GPU drivers to ask them, after which a child of fork can use only the CPU.
std::vector<TargetInfo> targets();

/// The library's version, as "major.minor.patch".
std::string_view version();

}  // namespace nearkit
