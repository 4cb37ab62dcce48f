#include "sass.h"

#include <algorithm>
#include <cstdio>
#include <map>
#include <regex>
#include <vector>

#include "nearkit/error.h"

namespace nearkit::bench {
namespace {

std::vector<std::string> lines_of(const std::string& command) {
  FILE* output = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  std::vector<std::string> lines;
  for (std::string line(1024, '\0'); output != nullptr && std::fgets(line.data(), 1024, output) != nullptr;) {
    lines.emplace_back(line.c_str());
  }
  if (output == nullptr || pclose(output) != 0)
    throw Error("this failed, and ./dev installs what it needs: " + command);
  return lines;
}

}  // namespace

Sass assemble(const std::filesystem::path& ptx, const std::string& architecture) {
  const std::regex entry(R"(^\.text\.(\S+):)"), label(R"(^(\.L_x_\d+):)"), branch(R"(BRA.*\((\.L_x_\d+)\))");
  const std::regex instruction(R"(^\s+/\*[0-9a-f]{4,}\*/)");
  Sass sass;
  std::map<std::string, int> labels;
  std::vector<int> products, loops;  // The places of the IMMA, and the lengths of the loops around the first.
  int count = 0;
  for (const std::string& line :
       lines_of("cubin=$(mktemp) && trap 'rm \"$cubin\"' EXIT && ptxas -arch=" + architecture + " -o \"$cubin\" '" +
                ptx.string() + "' && nvdisasm -c \"$cubin\"")) {
    std::smatch found;
    if (std::regex_search(line, found, entry)) {
      if (!products.empty()) break;
      sass.kernel = found[1];
      count = 0;
    }
    if (std::regex_search(line, found, label)) labels[found[1]] = count;
    if (!std::regex_search(line, instruction)) continue;
    if (line.find("IMMA") != std::string::npos) products.push_back(count);
    ++count;
    if (products.empty() || !std::regex_search(line, found, branch) || !labels.contains(found[1])) continue;
    if (labels[found[1]] > products[0]) continue;
    if (loops.empty()) sass.products = static_cast<int>(products.size());
    loops.push_back(count - labels[found[1]]);
  }
  if (loops.size() != 2) throw Error(ptx.string() + " does not have its IMMA in two loops on " + architecture);
  sass.slab = loops[0];
  sass.panel = loops[1] - loops[0];
  sass.outside = count - loops[1];
  return sass;
}

}  // namespace nearkit::bench
