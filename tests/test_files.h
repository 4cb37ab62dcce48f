// Builds the files that tests read. It shares no code with the readers and writers under test.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace nearkit::test {

/// A new folder that is the working directory while the object lives, and is then removed.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

 private:
  std::string previous_;
  std::string path_;
};

using Names = std::set<std::string>;

/// Everything in the working directory, hidden files included.
Names list_folder();

void write_file(const std::string& path, const std::string& contents);
std::string read_file(const std::string& path);

template <class T>
std::string raw(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// A .npy file around any header text, padded as NumPy does.
std::string npy_with_header(std::string header, const std::string& values, int version = 1);

std::string npy(const std::string& descr, const std::string& shape, const std::string& values, bool fortran = false,
                int version = 1);

std::string idx(char type_code, const std::vector<unsigned>& shape, const std::string& values);

/// Only where nearkit::io is built, since it needs zlib.
std::string gzip(const std::string& contents);

}  // namespace nearkit::test
