#include "io/array_writer.h"

#include <cctype>

#include "io/destination.h"
#include "io/naming.h"

namespace nearkit::io {

ArrayFormat array_format(const std::string& path) {
  std::string lower = path;
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (lower.ends_with(".npy")) return ArrayFormat::npy;
  if (lower.ends_with(".csv")) return ArrayFormat::csv;
  return naming_errors(path, [&] {
    if (!find_destination(path).is_stream()) throw InvalidInput("the extension picks the format: use .npy or .csv");
    return ArrayFormat::csv;
  });
}

}  // namespace nearkit::io
