#include <cmath>

#include "io/image/decoders.h"

namespace nearkit::io {
namespace {

/// The first directory of EXIF data. Whatever is damaged or missing reads as 0.
class Exif {
 public:
  explicit Exif(std::string_view data) {
    constexpr std::string_view mark{"Exif\0\0", 6};
    if (data.starts_with(mark)) data.remove_prefix(mark.size());
    if (data.starts_with({"MM\0*", 4}) || data.starts_with({"II*\0", 4})) data_ = data;
  }

  [[nodiscard]] uint64_t integer(uint64_t tag) const {
    constexpr uint64_t long_type = 4;
    const uint64_t entry = find(tag);
    return number(entry + 8, number(entry + 2, 2) == long_type ? 4 : 2);
  }

  [[nodiscard]] double fraction(uint64_t tag) const {
    const uint64_t at = number(find(tag) + 8, 4), denominator = number(at + 4, 4);
    return at == 0 || denominator == 0 ? 0 : static_cast<double>(number(at, 4)) / static_cast<double>(denominator);
  }

 private:
  [[nodiscard]] uint64_t number(uint64_t at, uint64_t size) const {
    if (at + size > data_.size()) return 0;
    return unsigned_from(data_.substr(at, size), data_.starts_with('M') ? std::endian::big : std::endian::little);
  }

  [[nodiscard]] uint64_t find(uint64_t tag) const {
    constexpr uint64_t entry_size = 12;
    const uint64_t directory = number(4, 4);
    for (uint64_t i = 0, count = number(directory, 2); i < count; ++i) {
      if (const uint64_t entry = directory + 2 + i * entry_size; number(entry, 2) == tag) return entry;
    }
    return data_.size();
  }

  std::string_view data_;
};

constexpr uint64_t orientation_tag = 0x112, across_tag = 0x11a, down_tag = 0x11b, unit_tag = 0x128;

}  // namespace

int exif_orientation(std::string_view exif) {
  const uint64_t value = Exif(exif).integer(orientation_tag);
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

std::string resolution_chunk(double across, double down, double meters) {
  std::string chunk;
  for (const double pixels : {across / meters, down / meters}) {
    if (!(pixels >= 1 && pixels <= INT32_MAX)) return {};
    chunk += big_endian(std::llround(pixels));
  }
  return chunk + '\1';
}

std::string exif_resolution(std::string_view exif) {
  constexpr uint64_t no_unit = 1, centimeters = 3;
  const Exif fields(exif);
  const uint64_t unit = fields.integer(unit_tag);
  if (unit == no_unit) return {};
  return resolution_chunk(fields.fraction(across_tag), fields.fraction(down_tag), unit == centimeters ? 0.01 : inch);
}

}  // namespace nearkit::io
