#include "tool.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "test_files.h"

namespace nearkit::test {

Outcome run_tool(const std::string& arguments, const std::string& before) {
  return run_program(NEARKIT_TOOL, arguments, before);
}

Outcome run_program(const std::string& path, const std::string& arguments, const std::string& before) {
  const std::string command =
      "unset NEARKIT_TARGET NEARKIT_THREADS; (" + before + " '" + path + "' " + arguments + ") >.out 2>.err </dev/null";
  // NOLINTNEXTLINE(bugprone-command-processor): the tests use pipes and redirections.
  const int status = std::system(command.c_str());
  Outcome outcome{WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(".out"), read_file(".err")};
  ::unlink(".out");
  ::unlink(".err");
  return outcome;
}

std::string terminal_output(const std::string& arguments) {
  const int terminal = ::posix_openpt(O_RDWR | O_NOCTTY);
  if (terminal < 0 || ::grantpt(terminal) != 0 || ::unlockpt(terminal) != 0) throw std::runtime_error("no terminal");
  run_tool(arguments + " 2>" + ::ptsname(terminal));
  std::string text;
  std::array<char, 256> chunk{};
  for (ssize_t count = 0; (count = ::read(terminal, chunk.data(), chunk.size())) > 0;) {
    text.append(chunk.data(), static_cast<size_t>(count));
  }
  ::close(terminal);
  return text;
}

Json parse_json(const std::string& text) {
  const auto object = nlohmann::json::parse(text);
  if (!object.is_object()) throw std::runtime_error("not an object: " + text);
  const auto flat = object.flatten();
  Json values;
  for (auto item = flat.begin(); item != flat.end(); ++item) {
    values[item.key()] = item->is_string() ? item->get<std::string>() : item->dump();
  }
  return values;
}

std::string check_failure(const std::string& arguments, int status, const std::string& start,
                          const std::string& before) {
  const Names files = list_folder();
  const Outcome outcome = run_tool(arguments, before);
  if (list_folder() != files) return "the folder changed";
  const bool one_line = outcome.err.find('\n') + 1 == outcome.err.size();
  if (outcome.status == status && outcome.out.empty() && one_line && outcome.err.starts_with("nearkit: " + start)) {
    return "";
  }
  return "status " + std::to_string(outcome.status) + ": " + outcome.out + outcome.err;
}

}  // namespace nearkit::test
