#pragma once

#include <string>
#include <string_view>

namespace nearkit::cli {

/// To standard output. A failed write is an error, so that a script never takes half a report for a whole one.
void print(std::string_view text);

/// To standard error, as one line after the tool's name, whatever a file or its name put into the message.
void print_message(std::string message);

}  // namespace nearkit::cli
