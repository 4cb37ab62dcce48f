// What a Profile holds. docs/reference/formats.md gives the format of its text.
#pragma once

#include "nearkit/execution.h"
#include "runtime/target.h"
#include "runtime/tuning.h"

namespace nearkit::detail {

struct ProfileState {
  int target = -1;  // The row of table::targets that it is for, or -1 if it is ignored.
  Tuning tuning{};  // For the calls of every kind that has none of its own.
  std::map<ShapeKind, Tuning> kinds{};
  std::string path{}, fault{};  // Its file, and why it is ignored, if it is.
  std::string device{};         // The name of the one that was tuned, for a GPU target.

  [[nodiscard]] const Tuning& for_kind(ShapeKind kind) const {
    const auto own = kinds.find(kind);
    return own != kinds.end() ? own->second : tuning;
  }

  /// A device's name as a profile's text can hold it.
  static std::string hardware_of(const Device& device);

  /// Null for the empty profile.
  static const ProfileState* of(const Profile& profile) { return profile.state_.get(); }
  static Profile make(ProfileState state);
};

/// The lines of a profile that turn one tuning into another.
std::vector<std::string> changes(const Tuning& from, const Tuning& to);

}  // namespace nearkit::detail
