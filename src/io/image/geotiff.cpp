#include "io/image/geotiff.h"

#include <geotiffio.h>
#include <proj.h>
#include <xtiffio.h>

#include <cmath>
#include <numbers>

#include "files/naming.h"
#include "files/posix.h"
#include "io/on_demand.h"

#define GEOTIFF(function) NEARKIT_ON_DEMAND("libgeotiff.so.5", function)

namespace nearkit::io {
namespace {

/// libtiff's own messages would go to standard error, and lack the system's cause.
void require(int succeeded) {
  if (succeeded <= 0) throw_system_error("write");
}

void place(TIFF* file, const GeoTiffLayout& layout) {
  const Bounds& b = layout.bounds;
  std::array<double, 6> corner{0, 0, 0, b.xmin, b.ymax, 0};
  std::array<double, 3> cell{(b.xmax - b.xmin) / static_cast<double>(layout.width),
                             (b.ymax - b.ymin) / static_cast<double>(layout.height), 0};
  require(GEOTIFF(TIFFSetField)(file, TIFFTAG_GEOTIEPOINTS, 6, corner.data()));
  require(GEOTIFF(TIFFSetField)(file, TIFFTAG_GEOPIXELSCALE, 3, cell.data()));
  if (!layout.crs) return;

  const std::unique_ptr<GTIF, void (*)(GTIF*)> keys(GEOTIFF(GTIFNew)(file), GEOTIFF(GTIFFree));
  require(keys != nullptr);
  const auto set = [&](geokey_t key, int value) {
    require(GEOTIFF(GTIFKeySet)(keys.get(), key, TYPE_SHORT, 1, value));
  };
  set(GTRasterTypeGeoKey, RasterPixelIsArea);
  set(GTModelTypeGeoKey, layout.crs->geographic ? ModelTypeGeographic : ModelTypeProjected);
  set(layout.crs->geographic ? GeographicTypeGeoKey : ProjectedCSTypeGeoKey, layout.crs->epsg);
  require(GEOTIFF(GTIFWriteKeys)(keys.get()));
}

}  // namespace

std::optional<Crs> find_crs(uint16_t epsg) {
  GEOTIFF(proj_log_level)(nullptr, PJ_LOG_NONE);
  using Object = std::unique_ptr<PJ, PJ* (*)(PJ*)>;
  const Object found(
      GEOTIFF(proj_create_from_database)(nullptr, "EPSG", text(epsg).c_str(), PJ_CATEGORY_CRS, 0, nullptr),
      GEOTIFF(proj_destroy));
  const PJ_TYPE type = found ? GEOTIFF(proj_get_type)(found.get()) : PJ_TYPE_UNKNOWN;
  if (type == PJ_TYPE_PROJECTED_CRS) return Crs{epsg, false};
  if (type != PJ_TYPE_GEOGRAPHIC_2D_CRS) return {};
  const Object axes(GEOTIFF(proj_crs_get_coordinate_system)(nullptr, found.get()), GEOTIFF(proj_destroy));
  double radians = 0;
  GEOTIFF(proj_cs_get_axis_info)(nullptr, axes.get(), 0, nullptr, nullptr, nullptr, &radians, nullptr, nullptr,
                                 nullptr);
  return std::abs(180 * radians - std::numbers::pi) < 1e-9 ? std::optional(Crs{epsg, true}) : std::nullopt;
}

GeoTiffWriter::GeoTiffWriter(Sink& sink, const GeoTiffLayout& layout) {
  if (layout.bands > UINT16_MAX) reject("a TIFF holds at most ", UINT16_MAX, " columns of values");
  GEOTIFF(TIFFSetErrorHandler)(nullptr);
  GEOTIFF(TIFFSetWarningHandler)(nullptr);
  // Plain TIFF ends at 4 GiB, and each row may take an entry in its directory.
  const auto size = static_cast<int>(element_size(layout.type));
  const bool big = layout.width * layout.bands * size + 8 > 4'000'000'000 / layout.height;
  TIFF* file = GEOTIFF(XTIFFFdOpen)(sink.descriptor(), "", big ? "w8" : "w");
  require(file != nullptr);
  file_.reset(file, GEOTIFF(TIFFCleanup));

  const auto set = [&](uint32_t tag, auto... values) { require(GEOTIFF(TIFFSetField)(file, tag, values...)); };
  set(TIFFTAG_IMAGEWIDTH, static_cast<uint32_t>(layout.width));
  set(TIFFTAG_IMAGELENGTH, static_cast<uint32_t>(layout.height));
  set(TIFFTAG_SAMPLESPERPIXEL, static_cast<int>(layout.bands));
  set(TIFFTAG_BITSPERSAMPLE, 8 * size);
  set(TIFFTAG_SAMPLEFORMAT, layout.type == ElementType::float64 ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_INT);
  set(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  const std::vector<uint16_t> others(layout.bands - 1, EXTRASAMPLE_UNSPECIFIED);
  if (!others.empty()) set(TIFFTAG_EXTRASAMPLES, static_cast<int>(others.size()), others.data());
  set(TIFFTAG_ROWSPERSTRIP, GEOTIFF(TIFFDefaultStripSize)(file, 0));

  static const TIFFFieldInfo no_data{TIFFTAG_GDAL_NODATA,
                                     TIFF_VARIABLE,
                                     TIFF_VARIABLE,
                                     TIFF_ASCII,
                                     FIELD_CUSTOM,
                                     1,
                                     0,
                                     const_cast<char*>("GDALNoDataValue")};
  GEOTIFF(TIFFMergeFieldInfo)(file, &no_data, 1);
  set(TIFFTAG_GDAL_NODATA, layout.no_data.c_str());
  place(file, layout);
}

void GeoTiffWriter::add_row(const void* values) {
  // Without compression and in native byte order, libtiff leaves the values as they are.
  require(GEOTIFF(TIFFWriteScanline)(file_.get(), const_cast<void*>(values), row_++, 0));
}

void GeoTiffWriter::finish() { require(GEOTIFF(TIFFFlush)(file_.get())); }

}  // namespace nearkit::io
