// From C's arguments to the library's, and from its exceptions to statuses. The kernels, neighbours and the other
// jobs have a file each, so that a static link of the first takes no more.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>

#include "nearkit/c.h"
#include "nearkit/nearkit.h"
#include "runtime/fault.h"

namespace nearkit::c {

using detail::refuse;

/// Keeps the message of the exception that is being handled, and returns its status.
nearkit_status record_failure() noexcept;

nearkit_status guarded(const auto& call) noexcept {
  try {
    call();
    return NEARKIT_OK;
  } catch (...) {
    return record_failure();
  }
}

template <class T>
T* required(const char* name, T* pointer) {
  if (pointer == nullptr) refuse(name, "the pointer is null");
  return pointer;
}

/// The caller's buffer of rows * cols elements, or none for a null pointer. The library refuses a shape that is wrong.
template <class T>
std::span<T> buffer(T* pointer, int64_t rows, int64_t cols = 1) {
  return {pointer, pointer == nullptr || rows < 0 ? 0 : static_cast<size_t>(rows) * static_cast<size_t>(cols)};
}

/// Fills in the strides that the caller left out.
MatrixView view_of(nearkit_matrix matrix);

/// An option whose default is not 0.
template <class T>
T or_default(T value, T fallback) {
  return value == 0 ? fallback : value == static_cast<T>(NEARKIT_ZERO) ? 0 : value;
}

/// Throws unless this can be the size of options or of a summary.
void check_struct_size(const char* name, size_t size);

/// Copies the caller's struct of any version over `size` bytes of zeros. Throws if it sets a field beyond those.
void read_struct(const char* name, const void* given, void* out, size_t size);

/// The caller's Execution, and its callback for warnings.
class Caller {
 public:
  explicit Caller(const nearkit_execution* given);

  [[nodiscard]] Execution execution() const;
  void warn(const std::vector<std::string>& warnings) const;

  /// Copies an array of a result to the caller's buffer, unless that is null. It may be the memory of that target.
  template <class T>
  void deliver(const auto& result, const std::vector<T>& values, T* out) const {
    deliver(result.target, std::as_bytes(std::span(values)), out);
  }

 private:
  void deliver(const std::string& target, std::span<const std::byte> values, void* out) const;

  nearkit_execution given_{};
};

/// The caller's options, with 0 in the fields that its version lacks.
template <class Given>
struct Options : Given {
  explicit Options(const Given* given) : Given(completed(given)), caller(Given::execution) {}

  Caller caller;

 private:
  static Given completed(const Given* given) {
    Given all{};
    read_struct("options", given, &all, sizeof all);
    return all;
  }
};

/// The fields that the options of all the fits share, but for the weights, whose number depends on the data.
template <class Fit>
Fit fit_options(const auto& given) {
  if (given.init < 0 || given.init > NEARKIT_INIT_OPTIMAL)
    detail::refuse_value("init", given.init, "which is no NEARKIT_INIT_ constant");
  const Fit defaults;
  // C numbers the starts from 1, since 0 takes the default.
  return {.init = given.init == 0 ? defaults.init : static_cast<Init>(given.init - 1),
          .candidates = given.candidates,
          .n_init = given.n_init == 0 ? defaults.n_init : given.n_init,
          .max_iter = or_default(given.max_iter, defaults.max_iter),
          .min_improvement = or_default(given.min_improvement, defaults.min_improvement),
          .tol = given.tol,
          .seed = given.seed,
          .execution = given.caller.execution()};
}

/// Where a summary goes. Made before the job, so that a bad size is refused at once.
template <class T>
class Summary {
 public:
  explicit Summary(T* out) : out_(out) {
    if (out != nullptr) check_struct_size("summary", out->size);
  }

  /// Writes the fields that the caller's version has.
  void write(T all) const {
    if (out_ == nullptr) return;
    all.size = out_->size;
    std::memcpy(out_, &all, std::min(all.size, sizeof all));
  }

 private:
  T* out_;
};

/// Stores a new handle, from what make(options) returns.
template <class Handle, class Given>
nearkit_status create(const Given* given, Handle** out, const auto& make) {
  return guarded([&] {
    *required("out", out) = nullptr;
    const Options options(given);
    std::unique_ptr<Handle> handle(new Handle(make(options)));
    if constexpr (requires { handle->kernel; }) options.caller.warn(handle->kernel.warnings());
    *out = handle.release();
  });
}

}  // namespace nearkit::c
