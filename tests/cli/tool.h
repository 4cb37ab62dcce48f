// Runs the real tool, in the working directory.
#pragma once

#include <map>
#include <string>

namespace nearkit::test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// `arguments` go through the shell, and `before` precedes the tool: "NAME=value", "cat file |" or "ulimit ..;".
Outcome run_tool(const std::string& arguments, const std::string& before = "");

/// The same for another build of the tool.
Outcome run_program(const std::string& path, const std::string& arguments, const std::string& before = "");

/// What a terminal on standard error receives.
std::string terminal_output(const std::string& arguments);

/// Each value's JSON text by its path, such as "/counts/0". Throws unless `text` is one object.
using Json = std::map<std::string, std::string>;
Json parse_json(const std::string& text);

/// Empty if the tool ends with `status`, says "nearkit: <start>..." on one line, prints nothing else and leaves no
/// file. Otherwise it tells what happened.
std::string check_failure(const std::string& arguments, int status, const std::string& start,
                          const std::string& before = "");

}  // namespace nearkit::test
