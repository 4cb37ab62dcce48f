// A fuzz target for each parser. Each has a folder of the same name in seeds/, with files that it accepts.
#pragma once

#include <string_view>

namespace nearkit::fuzz {

/// Reads the input in every way that the tool might. InvalidInput is a refusal, and any other exception a fault.
using Target = void (*)(std::string_view input);

Target target_named(std::string_view parser);

/// False if the input is refused. Faults pass through.
bool accepts(Target target, std::string_view input);

}  // namespace nearkit::fuzz
