// Grids as GeoTIFF, through libtiff and libgeotiff.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "files/sink.h"
#include "nearkit/interpolate.h"

struct tiff;

namespace nearkit::io {

/// A coordinate reference system for maps.
struct Crs {
  uint16_t epsg = 4326;
  bool geographic = true;  ///< In degrees, where the others are projected.
};

/// Asks PROJ's database. Nothing if the code is unknown, or stands for something else, such as a datum or
/// angles in grads.
std::optional<Crs> find_crs(uint16_t epsg);

struct GeoTiffLayout {
  int64_t width = 0, height = 0, bands = 1;
  ElementType type = ElementType::float64;  ///< Or int32, or int64.
  Bounds bounds{};
  std::optional<Crs> crs{};
  std::string no_data{};
};

class GeoTiffWriter {
 public:
  /// The sink must lead to an empty file.
  GeoTiffWriter(Sink& sink, const GeoTiffLayout& layout);

  /// From the north. The bands of a cell lie together.
  void add_row(const void* values);
  void finish();

 private:
  std::shared_ptr<tiff> file_;
  uint32_t row_ = 0;
};

}  // namespace nearkit::io
