// What columns' names say about which is x and which is y.
#pragma once

#include "io/source.h"

namespace nearkit::cli {

/// Longitudes and eastings are x. With `on_globe`, only longitudes and latitudes count.
bool names_x(const std::string& name, bool on_globe = false);
bool names_y(const std::string& name, bool on_globe = false);

enum class AxisOrder { unknown, x_first, y_first };

/// Of two coordinates. A longitude or a latitude is enough where the other name says nothing.
AxisOrder order_of(const io::Names& names, bool on_globe = false);

}  // namespace nearkit::cli
