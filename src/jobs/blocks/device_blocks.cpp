#include "jobs/blocks/device_blocks.h"

#include "search/device_dataset.h"
#include "sums/device_sums.h"

namespace nearkit::detail {

std::vector<int32_t> label_on_device(Context& context, const Dataset& dataset, const Matrix<double>& centers,
                                     const Methods& methods) {
  DeviceDataset data(context, dataset, centers.rows, methods, {}, DeviceDataset::Use::labels);
  std::vector<int32_t> labels(dataset.rows());
  data.labeler.set_centers(centers);
  data.chunks.for_each(
      [&](const Block& chunk) { data.labeler.label(chunk).download(&labels[chunk.begin], chunk.size); });
  return labels;
}

void add_on_device(Context& context, const Summands& summands, const int32_t* labels, ClusterSums& sums) {
  const Rows exact = exact_on_device(summands.rows, summands.range);
  const Chunks chunks(context, exact.count(),
                      DeviceRows::footprint(exact) + DeviceWeights::footprint(summands.weights) +
                          DeviceLists::kFootprint + DeviceSums::footprint(summands, std::ssize(sums.counts())) +
                          Footprint{.scratch = 4});
  DeviceRows rows(chunks, exact);
  DeviceWeights weights(chunks, summands.weights);
  DeviceLists lists(chunks);
  DeviceSums changes(chunks, rows, weights, lists, sums);
  const DeviceArray own_labels = chunks.scratch(ElementType::int32);
  chunks.for_each([&](const Block& chunk) {
    own_labels.upload(labels + chunk.begin, chunk.size);
    changes.add(chunk, own_labels.first(chunk.size));
  });
  changes.commit();
}

}  // namespace nearkit::detail
