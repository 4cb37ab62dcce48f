// The errors of files, which return to Python as OSError.
#pragma once

#include "files/output_set.h"
#include "nearkit/io.h"
#include "python/call.h"

namespace nearkit::python {

inline void copy_access(const Arguments& arguments) {
  io::copy_access(arguments.path("path"), arguments.integer<int>("descriptor"));
}

/// Raises OSError for a failure to read or write, and ValueError for what a file holds. Needs the GIL.
[[noreturn]] inline void raise_file_error(const Error& error) {
  const nb::object message = nb::steal(PyUnicode_DecodeFSDefault(error.what()));
  PyErr_SetObject(error.kind() == ErrorKind::failure ? PyExc_OSError : PyExc_ValueError, message.ptr());
  throw nb::python_error();
}

/// Runs job(the path that the argument `name` holds).
auto run_on_file(Call& call, const char* name, const auto& job) {
  const std::string path = call.path(name);
  try {
    return call.run([&] { return job(path); });
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled) throw;
    raise_file_error(error);
  }
}

/// From the arguments `checkpoint` and `checkpoint_every`, for a fit within call.run().
inline Checkpoint checkpoint_of(Call& call) {
  Checkpoint checkpoint = run_on_file(call, "checkpoint", io::checkpoint_file);
  checkpoint.every_seconds = call.real("checkpoint_every");
  checkpoint.save = [&call, save = checkpoint.save](std::string_view state) {
    try {
      save(state);
    } catch (const Error& error) {
      call.call_back([&] { raise_file_error(error); });
    }
  };
  return checkpoint;
}

}  // namespace nearkit::python
