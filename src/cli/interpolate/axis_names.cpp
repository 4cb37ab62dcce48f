#include "cli/interpolate/axis_names.h"

#include <tuple>

#include "files/naming.h"
#include "io/table/text.h"

namespace nearkit::cli {
namespace {

bool has_word(const std::string& name, std::initializer_list<std::string_view> wanted) {
  const io::Names words = io::words_in(name);
  return std::ranges::find_first_of(words, wanted) != words.end();
}

/// Such as x1 and x2, which are not the axes of a map.
bool is_numbered(const std::string& name) { return name.find_last_not_of("0123456789") + 1 < name.size(); }

}  // namespace

bool names_x(const std::string& name, bool on_globe) {
  return has_word(name, {"lon", "lng", "long", "longitude"}) ||
         (!on_globe && !is_numbered(name) && has_word(name, {"x", "xcoord", "east", "easting"}));
}

bool names_y(const std::string& name, bool on_globe) {
  return has_word(name, {"lat", "latitude"}) ||
         (!on_globe && !is_numbered(name) && has_word(name, {"y", "ycoord", "north", "northing"}));
}

AxisOrder order_of(const io::Names& names, bool on_globe) {
  if (names.size() != 2) return AxisOrder::unknown;
  // Within a word, as in INTPTLAT, the letters count only if both names have theirs.
  const auto contains = [&](size_t at, const char* part) {
    return io::joined(io::words_in(names[at])).find(part) != std::string::npos;
  };
  const auto signs = [&](size_t x, size_t y) {
    return std::tuple(names_x(names[x], on_globe) && names_y(names[y], on_globe),
                      names_x(names[x], true) || names_y(names[y], true),
                      contains(y, "lat") && (contains(x, "lon") || contains(x, "lng")));
  };
  if (signs(0, 1) == signs(1, 0)) return AxisOrder::unknown;
  return signs(0, 1) > signs(1, 0) ? AxisOrder::x_first : AxisOrder::y_first;
}

}  // namespace nearkit::cli
