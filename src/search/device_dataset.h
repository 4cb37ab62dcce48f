// A dataset on the device, with what every pass of a fit shares.
#pragma once

#include <optional>

#include "search/device_labeler.h"

namespace nearkit::detail {

struct DeviceDataset {
  /// A fit makes many passes. Under cosine, its exact distances need the raw rows as well as the points.
  enum class Use { labels, fit };

  /// `job` is what the passes need besides.
  DeviceDataset(Context& context, const Dataset& dataset, int64_t k, const Methods& methods, const Footprint& job,
                Use use);

  /// As Dataset::raw, for a fit.
  DeviceRows& raw() { return own_raw ? *own_raw : points; }

  const Dataset& host;
  std::optional<Rows> host_raw;  // Where those are not the points.
  bool bytes;                    // Whether there is room for the 8-bit screen.
  Chunks chunks;
  DeviceRows points;
  std::optional<DeviceRows> own_raw;
  DeviceWeights weights;
  DeviceLists lists;
  DeviceScreen screen;
  DeviceLabeler labeler;
};

}  // namespace nearkit::detail
