#pragma once

#include <string>

#include "nearkit/error.h"

namespace nearkit::io {

/// Runs `work`, and puts the file's name in front of its errors. So the code below it needs no names.
template <class Work>
auto naming_errors(const std::string& name, const Work& work) {
  try {
    return work();
  } catch (const InvalidInput& error) {
    throw InvalidInput(name + ": " + error.what());
  } catch (const Error& error) {
    throw Error(name + ": " + error.what());
  }
}

}  // namespace nearkit::io
