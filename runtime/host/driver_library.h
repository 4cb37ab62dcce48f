// A driver's shared library, loaded when first asked for, so that the same program runs with and without it.
#pragma once

#include <dlfcn.h>

#include "nearkit/error.h"
#include "runtime/text.h"

namespace nearkit::detail {

/// Never unloaded, as drivers start threads of their own.
class DriverLibrary {
 public:
  explicit DriverLibrary(const char* file, const char* kind = "driver")
      : file_(file), handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw Error(text("there is no ", kind, ": ", dlerror()));
  }

  /// Null where the library has no such symbol.
  [[nodiscard]] void* find(const char* name) const { return dlsym(handle_, name); }

  template <class Signature>
  [[nodiscard]] Signature* require(const char* name) const {
    void* symbol = find(name);
    if (symbol == nullptr) throw Error(text(file_, " has no function ", name));
    return reinterpret_cast<Signature*>(symbol);
  }

 private:
  const char* file_;
  void* handle_;
};

/// A function of a driver that returns 0 for success.
template <class... Args>
class DriverCall {
 public:
  DriverCall(const DriverLibrary& library, const char* name)
      : name_(name), function_(library.require<int(Args...)>(name)) {}

  [[nodiscard]] const char* name() const { return name_; }
  int operator()(Args... args) const { return function_(args...); }

 private:
  const char* name_;
  int (*function_)(Args...);
};

}  // namespace nearkit::detail
