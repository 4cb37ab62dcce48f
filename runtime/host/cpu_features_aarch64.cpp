#include <sys/auxv.h>

#include <fstream>

#include "runtime/host/cpu_features.h"

namespace nearkit::detail {

bool cpu_has(std::string_view feature) {
  constexpr unsigned long kDotProducts = 1 << 20;
  return feature == "asimddp" && (getauxval(AT_HWCAP) & kDotProducts) != 0;
}

std::string cpu_model() {
  std::string part = "unknown";
  std::ifstream("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1") >> part;
  return "Arm " + part;
}

}  // namespace nearkit::detail
