#include "runtime/target.h"

#include <string>
#include <vector>

#include "nearkit/error.h"
#include "nearkit/execution.h"
#include "runtime/cpu_features.h"
#include "runtime/text.h"

namespace nearkit {
namespace detail {
namespace {

/// For each target, the first feature that it needs and this processor lacks, or nothing.
const std::vector<std::string_view>& missing_features() {
  static const std::vector<std::string_view> missing = [] {
    std::vector<std::string_view> found;
    for (const TargetRow& row : table::targets) {
      std::string_view lacks = row.extends < 0 ? std::string_view() : found[row.extends];
      for (std::string_view needs = row.needs; lacks.empty() && !needs.empty();) {
        if (const std::string_view feature = take_word(needs); !cpu_has(feature)) lacks = feature;
      }
      found.push_back(lacks);
    }
    return found;
  }();
  return missing;
}

}  // namespace

Target best_cpu_target() {
  int index = static_cast<int>(table::targets.size()) - 1;
  while (index > 0 && !missing_features()[index].empty()) --index;
  return {index};
}

Target named_target(std::string_view name) {
  std::string names = "auto, gpu";
  for (int index = 0; index < std::ssize(table::targets); ++index) {
    const Target target{index};
    if (target.name() == name) {
      const std::string_view lacks = missing_features()[index];
      if (lacks.empty()) return target;
      throw Error(text("the target ", name, " cannot run here: this processor lacks ", lacks));
    }
    names.append(", ").append(target.name());
  }
  throw InvalidInput(text("there is no target '", name, "'; the choices are ", names));
}

}  // namespace detail

std::vector<TargetInfo> targets() {
  std::vector<TargetInfo> list;
  for (const detail::TargetRow& row : detail::table::targets) {
    const std::string_view lacks = detail::missing_features()[list.size()];
    std::string description(row.description);
    if (!lacks.empty()) description += detail::text(" (this processor lacks ", lacks, ")");
    list.push_back({std::string(row.name), TargetKind::cpu, lacks.empty(), description});
  }
  return list;
}

std::string_view version() { return NEARKIT_VERSION; }

}  // namespace nearkit
