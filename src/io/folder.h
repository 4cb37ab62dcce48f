// A folder stands for its array files, which are called its shards, end to end.
#pragma once

#include <string>
#include <vector>

namespace nearkit::io {

bool is_folder(const std::string& path);

/// The paths of the files whose extension is that of an array, with part-2 before part-10. Hidden files are left out.
/// To have none is an error.
std::vector<std::string> list_shards(const std::string& folder);

/// How to read a Parquet file, which only Python can.
inline constexpr const char* parquet_remedy = "read it in Python, with nearkit.Shards.parquet(paths, column)";

}  // namespace nearkit::io
