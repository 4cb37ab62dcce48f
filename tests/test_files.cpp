#include "test_files.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>

namespace nearkit::test {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder() : previous_(fs::current_path()), path_(fs::temp_directory_path() / "nearkit-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
  fs::current_path(path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::current_path(previous_, ignored);
  fs::remove_all(path_, ignored);
}

Names list_folder() {
  Names names;
  for (const auto& entry : fs::directory_iterator(".")) names.insert(entry.path().filename());
  return names;
}

void write_file(const std::string& path, const std::string& contents) {
  if (!(std::ofstream(path, std::ios::binary) << contents)) throw std::runtime_error("cannot write " + path);
}

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string npy_with_header(std::string header, const std::string& values, int version) {
  const size_t length_bytes = version == 1 ? 2 : 4;
  while ((8 + length_bytes + header.size() + 1) % 64 != 0) header += ' ';
  header += '\n';
  std::string file = "\x93NUMPY";
  file += {static_cast<char>(version), '\0'};
  for (size_t byte = 0; byte < length_bytes; ++byte) file += static_cast<char>(header.size() >> (8 * byte));
  return file + header + values;
}

std::string npy(const std::string& descr, const std::string& shape, const std::string& values, bool fortran,
                int version) {
  return npy_with_header(
      "{'descr': '" + descr + "', 'fortran_order': " + (fortran ? "True" : "False") + ", 'shape': " + shape + ", }",
      values, version);
}

std::string idx(char type_code, const std::vector<unsigned>& shape, const std::string& values) {
  std::string file{'\0', '\0', type_code, static_cast<char>(shape.size())};
  for (const unsigned extent : shape) {
    for (const int shift : {24, 16, 8, 0}) file += static_cast<char>(extent >> shift);
  }
  return file + values;
}

}  // namespace nearkit::test
