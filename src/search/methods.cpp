#include "search/methods.h"

#include <map>

#include "runtime/fault.h"
#include "runtime/host/environment.h"

namespace nearkit::detail {

Methods Methods::from_environment() {
  const std::string_view name = environment("NEARKIT_METHOD");
  if (name.empty() || name == "auto") return {};
  if (name == "plain") return plain();
  const std::map<std::string_view, std::optional<bool> Methods::*> switches{
      {"bytes", &Methods::bytes},       {"int16", &Methods::int16}, {"bounds", &Methods::bounds},
      {"collapse", &Methods::collapse}, {"boxes", &Methods::boxes}, {"tree", &Methods::tree},
      {"symmetry", &Methods::symmetry}};
  Methods forced;
  for (std::string_view list = name; !list.empty();) {
    const std::string_view word = take_word(list, ',');
    const auto found = switches.find(word.substr(word.starts_with("no-") ? 3 : 0));
    if (found == switches.end())
      Fault{.place = "NEARKIT_METHOD"}.raise(
          text("NEARKIT_METHOD is '", name, "'; the choices are auto, plain, or a list such as bytes,no-bounds"));
    forced.*found->second = !word.starts_with("no-");
  }
  return forced;
}

}  // namespace nearkit::detail
