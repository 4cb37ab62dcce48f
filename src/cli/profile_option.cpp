#include "cli/profile_option.h"

#include <unistd.h>

#include "runtime/environment.h"

namespace nearkit::cli {

using detail::environment;

std::string default_profile_path() {
  if (std::string named(environment("NEARKIT_PROFILE")); !named.empty()) return named;
  if (const std::string folder(environment("XDG_CONFIG_HOME")); !folder.empty()) return folder + "/nearkit/profile";
  const std::string home(environment("HOME"));
  return home.empty() ? "none" : home + "/.config/nearkit/profile";
}

Profile profile_at(const std::string& path) { return path == "none" ? Profile() : Profile(path); }

Profile default_profile() {
  const std::string path = default_profile_path();
  return environment("NEARKIT_PROFILE").empty() && access(path.c_str(), F_OK) != 0 ? Profile() : profile_at(path);
}

}  // namespace nearkit::cli
