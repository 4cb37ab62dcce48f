#pragma once

#include <stdexcept>
#include <string>

namespace nearkit::ptx {

/// The driver's own numbers.
enum Status {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidContext = 201,
  kInvalidPtx = 218,
  kInvalidHandle = 400,
  kNotFound = 500,
  kIllegalAddress = 700,
  kMisalignedAddress = 716,
  kLaunchFailed = 719,
  kNotSupported = 801
};

struct Fault : std::runtime_error {
  Fault(Status code, const std::string& reason) : std::runtime_error(reason), status(code) {}
  Status status;
};

}  // namespace nearkit::ptx
