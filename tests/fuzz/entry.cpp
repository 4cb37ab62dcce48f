// libFuzzer's way in. The program's name, fuzz_PARSER, picks the target.
#include <cstddef>
#include <cstdint>

#include "targets.h"

namespace {
nearkit::fuzz::Target target = nullptr;
}

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** argv) {
  constexpr std::string_view prefix = "fuzz_";
  const std::string_view program = (*argv)[0];
  target = nearkit::fuzz::target_named(program.substr(program.rfind(prefix) + prefix.size()));
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  nearkit::fuzz::accepts(target, {reinterpret_cast<const char*>(data), size});
  return 0;
}
