#include "search/methods.h"

#include "nearkit/error.h"
#include "runtime/environment.h"
#include "runtime/text.h"

namespace nearkit::detail {

Methods Methods::from_environment() {
  const std::string_view name = environment("NEARKIT_METHOD");
  if (name.empty() || name == "auto") return {};
  if (name == "plain") return plain();
  throw InvalidInput(text("NEARKIT_METHOD is '", name, "'; the choices are auto and plain"));
}

}  // namespace nearkit::detail
