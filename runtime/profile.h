// What a Profile holds, and its text. docs/tuning.md gives the format.
#pragma once

#include "nearkit/execution.h"
#include "runtime/target.h"
#include "runtime/tuning.h"

namespace nearkit::detail {

struct ProfileState {
  int target = -1;  // The row of table::targets that it is for, or -1 if it is ignored.
  Tuning tuning{};
  std::string path{}, fault{};  // Why it is ignored, if it is.

  /// Null for the empty profile.
  static const ProfileState* of(const Profile& profile) { return profile.state_.get(); }
  static Profile make(Target target, const Tuning& tuning);
};

/// The file of a profile for this processor.
std::string profile_text(Target target, const Tuning& tuning);

}  // namespace nearkit::detail
