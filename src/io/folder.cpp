#include "io/folder.h"

#include <algorithm>
#include <filesystem>

#include "files/naming.h"
#include "files/posix.h"
#include "io/array_reader.h"
#include "io/layout.h"
#include "io/table/text.h"

namespace nearkit::io {
namespace {

/// A compressed file counts, so that it is refused and not passed over.
bool names_an_array(std::string_view name) {
  if (has_extension(name, ".gz")) name.remove_suffix(3);
  return has_extension(name, ".npy") || has_extension(name, ".safetensors") || vecs_type(name) || bin_type(name);
}

/// The name with each run of digits padded to the longest that a name can have, so that it sorts by value.
std::string sort_key(std::string_view name) {
  std::string key;
  while (!name.empty()) {
    const size_t digits = std::min(name.find_first_not_of("0123456789"), name.size());
    if (digits > 0) key.append(255 - std::min<size_t>(digits, 255), '0');
    key += name.substr(0, std::max<size_t>(digits, 1));
    name.remove_prefix(std::max<size_t>(digits, 1));
  }
  return key;
}

}  // namespace

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return path != "-" && std::filesystem::is_directory(path, ignored);
}

std::vector<std::string> list_shards(const std::string& folder) {
  std::vector<std::pair<std::string, std::string>> keyed;
  bool has_parquet = false;
  std::error_code fault;
  for (const auto& entry : std::filesystem::directory_iterator(folder, fault)) {
    const std::string name = entry.path().filename();
    has_parquet |= has_extension(name, ".parquet");
    if (!name.starts_with('.') && names_an_array(name)) keyed.emplace_back(sort_key(name), entry.path());
  }
  if (fault) throw_system_error("read", fault.value());
  if (keyed.empty() && has_parquet) reject("is a folder of Parquet files; ", parquet_remedy);
  if (keyed.empty()) reject("is a folder without .npy, .safetensors, .fvecs or .fbin files, or their kin");
  std::ranges::sort(keyed);
  std::vector<std::string> paths(keyed.size());
  std::ranges::transform(keyed, paths.begin(), [](const auto& pair) { return pair.second; });
  return paths;
}

}  // namespace nearkit::io
