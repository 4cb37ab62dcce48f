#pragma once

#include <string>
#include <string_view>

namespace nearkit::detail {

/// Whether the processor has a feature named in the kernel table, and the operating system saves its registers.
bool cpu_has(std::string_view feature);

/// What tells this kind of processor from others, in words with single spaces between them.
std::string cpu_model();

}  // namespace nearkit::detail
