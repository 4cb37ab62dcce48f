#pragma once

#include "runtime/fault.h"

namespace nearkit::io {

using detail::counted, detail::joined, detail::read_number, detail::text;

/// Throws InvalidInput, with the arguments written one after another.
[[noreturn]] void reject(const auto&... cause) { throw InvalidInput(text(cause...)); }

/// Runs `work`, and puts the file's name in front of its errors. So the code below it needs no names.
template <class Work>
auto naming_errors(const std::string& name, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    auto fault = detail::Fault::of(error);
    fault.cause.clear();
    fault.raise(name + ": " + error.what());
  }
}

}  // namespace nearkit::io
