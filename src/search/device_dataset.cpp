#include "search/device_dataset.h"

#include "data/checks.h"

namespace nearkit::detail {
namespace {

/// Unit vectors come from the host, so that no center rests on a device's rounding.
Rows device_points(const Dataset& dataset) { return exact_on_device(dataset.points, dataset.range); }

std::optional<Rows> separate_raw(Context& context, const Dataset& dataset, bool wanted) {
  if (!wanted || dataset.metric != Metric::cosine) return std::nullopt;
  return exact_on_device(dataset.raw, check_values(context, "data", dataset.raw));
}

}  // namespace

DeviceDataset::DeviceDataset(Context& context, const Dataset& dataset, int64_t k, const Methods& methods,
                             const Footprint& job, Use use)
    : host(dataset),
      host_raw(separate_raw(context, dataset, use == Use::fit)),
      bytes(device_takes_bytes(dataset.cols(), k, methods, use == Use::fit)),
      chunks(context, dataset.rows(),
             job + DeviceRows::footprint(device_points(dataset)) +
                 (host_raw ? DeviceRows::footprint(*host_raw) : Footprint{}) +
                 DeviceWeights::footprint(dataset.weights) + DeviceLists::kFootprint +
                 DeviceScreen::footprint(dataset.cols(), k, bytes) + DeviceLabeler::footprint(bytes)),
      points(chunks, device_points(dataset)),
      weights(chunks, dataset.weights),
      lists(chunks),
      screen(chunks, dataset, points),
      labeler(chunks, dataset, screen, lists, methods, bytes) {
  if (host_raw) own_raw.emplace(chunks, *host_raw);
}

}  // namespace nearkit::detail
