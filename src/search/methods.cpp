#include "search/methods.h"

#include <cstdlib>

#include "nearkit/error.h"
#include "runtime/text.h"

namespace nearkit::detail {

Methods Methods::from_environment() {
  const char* value = std::getenv("NEARKIT_METHOD");
  const std::string_view name = value == nullptr ? "" : value;
  if (name.empty() || name == "auto") return {};
  if (name == "plain") return plain();
  throw InvalidInput(text("NEARKIT_METHOD is '", name, "'; the choices are auto and plain"));
}

}  // namespace nearkit::detail
