#include "cli/profile_option.h"

#include <unistd.h>

#include <cstdlib>

namespace nearkit::cli {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

std::string default_profile_path() {
  if (std::string named = variable("NEARKIT_PROFILE"); !named.empty()) return named;
  if (const std::string folder = variable("XDG_CONFIG_HOME"); !folder.empty()) return folder + "/nearkit/profile";
  const std::string home = variable("HOME");
  return home.empty() ? "none" : home + "/.config/nearkit/profile";
}

Profile profile_at(const std::string& path) { return path == "none" ? Profile() : Profile(path); }

Profile default_profile() {
  const std::string path = default_profile_path();
  return variable("NEARKIT_PROFILE").empty() && access(path.c_str(), F_OK) != 0 ? Profile() : profile_at(path);
}

}  // namespace nearkit::cli
