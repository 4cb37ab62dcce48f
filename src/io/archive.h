// The library's own stored formats. Each is a .npz with a text `format` that names it and an integer `version`.
// Reading takes what NumPy may make of the same values: any width, byte order, axis order and compression.
// Errors do not name the file: see naming_errors.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "io/npy.h"
#include "io/npz.h"

namespace nearkit::io {

struct ArchiveFormat {
  std::string_view name;  ///< Such as "nearkit.kmeans".
  int64_t version;        ///< The one that is written, and the newest that is read.
};

/// A writer that holds `format` and `version`.
NpzWriter start_archive(const ArchiveFormat& format);

class ArchiveReader {
 public:
  /// Throws InvalidInput if the file is damaged, has none of the `accepted` formats, or has a newer version.
  /// `what` is what messages call those formats, such as "model".
  ArchiveReader(Bytes file, std::string_view what, std::span<const ArchiveFormat> accepted,
                int64_t memory_limit = no_limit);

  [[nodiscard]] const std::string& format() const { return format_; }
  [[nodiscard]] int64_t version() const { return integer("version"); }
  [[nodiscard]] bool contains(std::string_view name) const { return npz_.contains(name); }

  /// Copies of an array that must be there, with `axes` axes: 0, 1 or 2. Integers serve as reals too.
  [[nodiscard]] Shaped<int64_t> integers(std::string_view name, size_t axes) const;
  [[nodiscard]] Shaped<double> reals(std::string_view name, size_t axes) const;
  [[nodiscard]] Shaped<std::string> texts(std::string_view name, size_t axes) const;

  [[nodiscard]] int64_t integer(std::string_view name) const { return integers(name, 0).values[0]; }
  [[nodiscard]] double real(std::string_view name) const { return reals(name, 0).values[0]; }
  [[nodiscard]] std::string text(std::string_view name) const { return texts(name, 0).values[0]; }

 private:
  NpzReader npz_;
  std::string format_;
};

}  // namespace nearkit::io
