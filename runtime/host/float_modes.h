// Exact sums need rounding to nearest and subnormal numbers, which an application may turn off at any time.
#pragma once

#include <cfenv>

namespace nearkit::detail {

/// Gives this thread the default floating-point environment, and in the end puts back the one that it found. One
/// stands around each call into the library, and around each call from there into the application.
class DefaultFloatModes {
 public:
  DefaultFloatModes() {
    std::fegetenv(&found_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatModes(const DefaultFloatModes&) = delete;
  DefaultFloatModes& operator=(const DefaultFloatModes&) = delete;
  ~DefaultFloatModes() { std::fesetenv(&found_); }

 private:
  std::fenv_t found_{};
};

/// The same for the modes alone, in a tenth of the time. The flags that record exceptions are left as they fall.
class DefaultControlModes {
 public:
  DefaultControlModes() {
    fegetmode(&found_);
    fesetmode(FE_DFL_MODE);
  }
  DefaultControlModes(const DefaultControlModes&) = delete;
  DefaultControlModes& operator=(const DefaultControlModes&) = delete;
  ~DefaultControlModes() { fesetmode(&found_); }

 private:
  femode_t found_{};
};

}  // namespace nearkit::detail
