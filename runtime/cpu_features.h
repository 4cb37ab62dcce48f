#pragma once

#include <string_view>

namespace nearkit::detail {

/// Whether the processor has a feature named in the kernel table, and the operating system saves its registers.
bool cpu_has(std::string_view feature);

}  // namespace nearkit::detail
