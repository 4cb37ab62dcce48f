// The user_context of every call into Halide's code.
#pragma once

#include <array>
#include <exception>
#include <string_view>

namespace nearkit::detail {

class DeviceBuffers;
class Queue;

class CallState {
 public:
  /// Also puts a handler that records errors in place of Halide's own, which would abort, and has kernels
  /// take their temporaries from the thread's Recycler.
  explicit CallState(Queue* queue);

  /// Null for a CPU kernel.
  [[nodiscard]] Queue* queue() const { return queue_; }

  /// Throws unless Halide's status is success, with "<what> <name> failed: " and the first error recorded.
  void check(int status, std::string_view what, std::string_view name) const {
    if (status != 0) fail(status, what, name);
  }

 private:
  friend class DeviceBuffers;

  static void* allocate(void* user_context, size_t bytes) noexcept;
  static void release(void* user_context, void* memory) noexcept;
  static void record(void* user_context, const char* message);
  [[noreturn]] void fail(int status, std::string_view what, std::string_view name) const;

  Queue* queue_;
  DeviceBuffers* buffers_ = nullptr;
  std::exception_ptr refusal_;  // Why an allocation failed.
  std::array<char, 256> message_;
};

}  // namespace nearkit::detail
