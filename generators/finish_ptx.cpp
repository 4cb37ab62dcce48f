// finish_ptx STEM THREADS rewrites the PTX that Halide wrote, in STEM.device_code and where it lies in STEM.o:
//
// - Each call of nearkit_mma becomes two mma.sync. ptxas would not inline a definition of it.
// - Where a block may have over 256 threads, each kernel says so, or the driver could give it more registers than those
//   can have. Smaller blocks can have all, and there the statement only tempts ptxas to spill.
//
// Comments and needless spaces go, which leaves the room for that in the object.
#include <fstream>
#include <iostream>
#include <regex>
#include <sstream>
#include <string>
#include <vector>

namespace {

std::string contents_of(const std::string& path) {
  std::ostringstream all;
  all << std::ifstream(path, std::ios::binary).rdbuf();
  return all.str();
}

/// 16 rows by 8 centers by 64 columns. `halves` are those of the sums, of the rows' two halves, of the centers and of
/// the result, as the call stores and loads them.
std::string tile_product(const std::vector<std::string>& halves) {
  const std::vector<std::string> fragments{"%rc0, %rc1", "%rc2, %rc3", "%ra0, %ra1", "%ra2, %ra3",
                                           "%ra4, %ra5", "%ra6, %ra7", "%rb0, %rb1", "%rb2, %rb3"};
  std::string code = "\t{\n\t.reg .b32 %ra<8>, %rb<4>, %rc<4>;\n";
  for (size_t i = 0; i < fragments.size(); ++i) code += "\tmov.b64 {" + fragments[i] + "}, " + halves.at(i) + ";\n";
  for (const char* operands : {"{%ra0, %ra1, %ra2, %ra3}, {%rb0, %rb1}", "{%ra4, %ra5, %ra6, %ra7}, {%rb2, %rb3}"}) {
    code += std::string("\tmma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%rc0, %rc1, %rc2, %rc3}, ") + operands +
            ", {%rc0, %rc1, %rc2, %rc3};\n";
  }
  for (size_t i = 0; i < 2; ++i) code += "\tmov.b64 " + halves.at(fragments.size() + i) + ", {" + fragments[i] + "};\n";
  return code + "\t}\n";
}

/// The lines up to and with the first that holds `last`.
std::string lines_until(std::istream& lines, const std::string& last) {
  std::string all;
  for (std::string line; line.find(last) == std::string::npos && std::getline(lines, line);) all += line + "\n";
  return all;
}

std::string finished(const std::string& ptx, const std::string& threads) {
  const std::regex two_halves(R"(\{([-%\w]+), ([-%\w]+)\})");
  std::istringstream lines(ptx);
  std::string out;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(".extern") && line.find("nearkit_mma") != std::string::npos) {
      lines_until(lines, ";");
    } else if (line.find("{ // callseq") != std::string::npos) {
      const std::string call = lines_until(lines, "} // callseq");
      if (call.find("nearkit_mma") == std::string::npos) throw std::runtime_error("it calls a function:\n" + call);
      out += tile_product({std::sregex_token_iterator(call.begin(), call.end(), two_halves, {1, 2}), {}});
    } else {
      if (line == "{" && std::stoi(threads) > 256) out += ".maxntid " + threads + ", 1, 1\n";
      line = line.substr(0, line.find("//"));
      line.erase(line.find_last_not_of(" \t") + 1);
      if (!line.empty()) out += line + "\n";
    }
  }
  return std::regex_replace(out, std::regex("([, ])[ \t]+"), "$1");
}

void finish(const std::string& stem, const std::string& threads) {
  const std::string source = contents_of(stem + ".device_code"), before = source.substr(0, source.rfind('}') + 2);
  std::string object = contents_of(stem + ".o"), after = finished(before, threads);
  const size_t place = object.find(before);
  if (before.empty() || place == std::string::npos) throw std::runtime_error("the object does not hold it");
  if (after.size() > before.size()) throw std::runtime_error("the object has no room for it");
  const bool written = static_cast<bool>(std::ofstream(stem + ".device_code") << after << std::flush);
  after.resize(before.size(), '\n');
  object.replace(place, before.size(), after);
  if (!written || !(std::ofstream(stem + ".o", std::ios::binary) << object << std::flush)) {
    throw std::runtime_error("it cannot be written");
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::runtime_error("usage: finish_ptx STEM THREADS");
    finish(argv[1], argv[2]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "The PTX cannot be finished: " << error.what() << "\n";
    return 1;
  }
}
