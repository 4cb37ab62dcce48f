#include "io/source.h"

#include <unistd.h>

#include "io/array_source.h"
#include "io/gzip.h"
#include "io/idx.h"
#include "io/npy.h"
#include "io/table/table.h"
#include "io/table/text.h"
#include "nearkit/error.h"

namespace nearkit::io {
namespace {

bool exists(const std::string& path) { return path == "-" || ::access(path.c_str(), F_OK) == 0; }

bool is_array(std::string_view file) { return is_npy(file) || is_idx(file); }

}  // namespace

std::string Source::describe_column(int64_t column) const {
  const std::string number = "column " + std::to_string(column);
  return column >= std::ssize(names()) || names()[column].empty() ? number : number + " (" + quote(names()[column]) + ")";
}

InputPath split_input_path(const std::string& path) {
  if (exists(path)) return {path, ""};
  for (size_t colon = path.size(); colon > 0 && (colon = path.rfind(':', colon - 1)) != std::string::npos;) {
    if (exists(path.substr(0, colon))) return {path.substr(0, colon), path.substr(colon + 1)};
  }
  return {path, ""};
}

std::unique_ptr<Source> open_source(Bytes bytes, std::string& /*part*/, const TableHints& hints, int64_t memory_limit) {
  // An array's header bounds what its gzip stream may unpack to, so decode_array unpacks that itself.
  constexpr size_t magic_bytes = 8;
  const bool packed = is_gzip(bytes.view);
  if (is_array(packed ? gunzip(bytes.view, magic_bytes, no_limit).view : bytes.view)) {
    return array_source(decode_array(std::move(bytes), memory_limit));
  }
  if (packed) bytes = gunzip(bytes.view, no_limit, memory_limit - bytes.allocated);
  if (bytes.view.empty()) throw InvalidInput("the file is empty");
  if (bytes.view.starts_with("PK\3\4")) {
    throw InvalidInput("is a zip or .npz archive; unzip it and give one of its .npy files");
  }
  return std::make_unique<Table>(decode_text(std::move(bytes), memory_limit), hints);
}

}  // namespace nearkit::io
