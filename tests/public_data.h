// Public test files (PngSuite, photographs and so on), which the repository does not hold.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace nearkit::test {

/// The absolute path of `name` in the folder $NEARKIT_TEST_DATA, or else in the data folder beside the checkout.
/// Empty if it is not there: the test should then skip.
inline std::string public_data(const std::string& name) {
  namespace fs = std::filesystem;
  const char* given = std::getenv("NEARKIT_TEST_DATA");
  // The program is in build/bin. A compiler cache may make __FILE__ relative.
  const fs::path checkout = fs::canonical("/proc/self/exe").parent_path().parent_path().parent_path();
  const fs::path path = (given != nullptr ? fs::path(given) : checkout.parent_path() / "shared" / "data") / name;
  return fs::exists(path) ? fs::absolute(path).string() : "";
}

}  // namespace nearkit::test
