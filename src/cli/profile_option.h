// Where the tool finds its tuning profile.
#pragma once

#include <string>

#include "nearkit/execution.h"

namespace nearkit::cli {

/// NEARKIT_PROFILE, or else nearkit/profile in the user's configuration folder. "none" if there is neither.
std::string default_profile_path();

/// The profile in that file, or the defaults for "none".
Profile profile_at(const std::string& path);

/// The same at the default path. Only a file that the user named has to exist.
Profile default_profile();

}  // namespace nearkit::cli
