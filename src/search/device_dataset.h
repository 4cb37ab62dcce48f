// A dataset on the device, with what every pass of a fit shares.
#pragma once

#include <optional>

#include "search/device_labeler.h"

namespace nearkit::detail {

struct DeviceDataset {
  /// `job` is what the passes need besides. Under cosine, exact distances need the raw rows as well as the points.
  DeviceDataset(Context& context, const Dataset& dataset, int64_t k, const Methods& methods, const Footprint& job,
                bool with_raw);

  /// As Dataset::raw, if it was asked for.
  DeviceRows& raw() { return own_raw ? *own_raw : points; }

  const Dataset& host;
  std::optional<Rows> host_raw;  // Where those are not the points.
  Chunks chunks;
  DeviceRows points;
  std::optional<DeviceRows> own_raw;
  DeviceWeights weights;
  DeviceLists lists;
  DeviceLabeler labeler;
};

}  // namespace nearkit::detail
