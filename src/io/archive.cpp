#include "io/archive.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "files/naming.h"
#include "runtime/with_type.h"

namespace nearkit::io {
namespace {

void require_axes(const std::vector<int64_t>& shape, size_t axes) {
  if (shape.size() == axes) return;
  reject("damaged: it has ", shape.size(), " axes, and should have ", axes);
}

template <class Stored, class T>
void convert(const Layout& layout, const char* stored, std::vector<T>& values) {
  const bool transposed = layout.column_major && layout.shape.size() == 2;
  for (int64_t at = 0; at < std::ssize(values); ++at) {
    const int64_t from = transposed ? at % layout.shape[1] * layout.shape[0] + at / layout.shape[1] : at;
    std::array<char, sizeof(Stored)> bytes{};
    std::copy_n(stored + from * std::ssize(bytes), bytes.size(), bytes.begin());
    if (layout.byte_order != std::endian::native) std::reverse(bytes.begin(), bytes.end());
    const auto value = std::bit_cast<Stored>(bytes);
    if constexpr (std::is_integral_v<T> && std::is_same_v<Stored, uint64_t>) {
      if (!std::in_range<T>(value)) reject("holds ", value, ", which int64 cannot");
    }
    if constexpr (std::is_floating_point_v<T> && std::is_integral_v<Stored> && sizeof(Stored) == 8) {
      const auto real = static_cast<double>(value);
      if (real >= (std::is_signed_v<Stored> ? 0x1p63 : 0x1p64) || static_cast<Stored>(real) != value) {
        reject("holds ", value, ", which float64 cannot hold exactly");
      }
    }
    values[static_cast<size_t>(at)] = static_cast<T>(+value);
  }
}

template <class T>
Shaped<T> parse_numbers(std::string_view file, size_t axes, int64_t memory_limit) {
  if (!is_npy(file)) reject("damaged: it is not a .npy file");
  Layout layout = parse_npy_header(file);
  require_axes(layout.shape, axes);
  Shaped<T> numbers{layout.shape, {}};
  if (axes == 0) layout.shape = {1};
  if (file_bytes(layout) != std::ssize(file)) {
    reject("damaged: the header claims ", describe_shape(layout), " values, but the array has ", file.size(), " bytes");
  }
  const int64_t count = (std::ssize(file) - layout.header_bytes) / element_size(layout.type);
  if (count > memory_limit / int64_t{sizeof(T)}) {
    reject("its ", count, " values need more than the memory limit leaves");
  }
  numbers.values.resize(static_cast<size_t>(count));
  if (layout.type > ElementType::uint64 && (std::is_integral_v<T> || layout.type < ElementType::float32)) {
    reject("damaged: it should hold ", std::is_integral_v<T> ? "integers" : "float32 or float64");
  }
  detail::with_type(layout.type, [&]<class Stored>(Stored) {
    convert<Stored>(layout, file.data() + layout.header_bytes, numbers.values);
  });
  return numbers;
}

template <class Parse>
auto parse_member(const NpzReader& npz, std::string_view name, const Parse& parse) {
  const std::string place = std::string("array '").append(name).append("'");
  if (!npz.contains(name)) reject("damaged: ", place, " is missing");
  const Bytes bytes = npz.member(name);
  return naming_errors(place, [&] { return parse(bytes.view); });
}

}  // namespace

NpzWriter start_archive(const ArchiveFormat& format) {
  NpzWriter writer;
  writer.add_text("format", std::string(format.name));
  writer.add("version", format.version);
  return writer;
}

ArchiveReader::ArchiveReader(Bytes file, std::string_view what, std::span<const ArchiveFormat> accepted,
                             int64_t memory_limit)
    : npz_(std::move(file), memory_limit) {
  const std::string refusal = std::string("is not a nearkit ").append(what);
  if (!contains("format")) reject(refusal, ": it has no array 'format'");
  format_ = text("format");
  const auto known = std::find_if(accepted.begin(), accepted.end(), [&](auto one) { return one.name == format_; });
  if (known == accepted.end()) reject(refusal, ": its format is '", format_.substr(0, 64), "'");
  if (version() < 1) reject("damaged: its version is ", version());
  if (version() > known->version) {
    reject("has version ", version(), " of the format ", format_, ", and this nearkit reads up to version ",
           known->version, ": it needs a newer nearkit");
  }
}

Shaped<int64_t> ArchiveReader::integers(std::string_view name, size_t axes) const {
  return parse_member(npz_, name, [&](auto file) { return parse_numbers<int64_t>(file, axes, npz_.memory_limit()); });
}

Shaped<double> ArchiveReader::reals(std::string_view name, size_t axes) const {
  return parse_member(npz_, name, [&](auto file) { return parse_numbers<double>(file, axes, npz_.memory_limit()); });
}

Shaped<std::string> ArchiveReader::texts(std::string_view name, size_t axes) const {
  return parse_member(npz_, name, [&](std::string_view file) {
    Shaped<std::string> parsed = parse_npy_texts(file, npz_.memory_limit());
    require_axes(parsed.shape, axes);
    return parsed;
  });
}

}  // namespace nearkit::io
