#include "jobs/neighbors/device/pairwise.h"

#include "data/distances.h"
#include "data/parts/device_views.h"

namespace nearkit::detail {
namespace {

using enum ElementType;

/// A grid has at most 65,535 blocks in its second dimension, and a block has four rows or a panel.
constexpr int64_t kMostRows = 4 * int64_t{65'535};

/// Some rows in float64, with their sums of squares and the roots of those. Only cosine distances read these.
struct Side {
  Side(Target target, const Dataset& all, int64_t begin, int64_t count)
      : values(target, row_range(all.raw.view(), begin, count), float64), norms(*target.queue, float64, 2 * count) {
    if (all.metric != Metric::cosine) return;
    const DeviceArray each(*target.queue, int32, count);
    fill(target, each.all(), 0, 1);
    distance_kernel(target, float64, all.cols(),
                    Metric::dot)({values.rows, each.all(), values.rows, each.all(), norms.first(count)});
    std::vector<double> roots = norms.download<double>(count);
    for (double& root : roots) root = std::sqrt(root);
    norms.upload(roots.data(), count, count);
  }

  static Footprint footprint(const Context& context, const Dataset& all) {
    const Footprint norms{.scratch = kBytes<double, double, int32_t>};
    return DeviceMatrix::footprint(context, all.raw.view(), float64).in_passing() + norms;
  }

  DeviceMatrix values;
  DeviceArray norms;
};

}  // namespace

void pairwise_on_device(Context& context, const Dataset& a, const Dataset& b, double* out) {
  const Target target = context.gpu();
  Queue& queue = *target.queue;
  const int64_t cols = a.cols();
  const Kernel<kernels::DifferenceMatrix> differences(target, float64, order_variant(cols));
  const Kernel<kernels::ProductMatrix> products(target, float64, order_variant(cols));
  const int64_t panel = a.metric == Metric::l2 ? differences.parameter("panel") : products.parameter("panel");

  // A distance has its sum too, within the kernel. Half of the room is for `b`, with its transpose.
  constexpr int64_t kPairBytes = kBytes<double, double>;
  const Footprint own = Side::footprint(context, b);
  const int64_t b_row_bytes = own.scratch + cols * kBytes<double> + kPairBytes;
  const int64_t most = std::min(device_room(context) / 2 / b_row_bytes, kMaxArrayBytes / own.widest) / panel;
  const int64_t width = std::min(round_up(b.rows(), panel), panel * std::clamp<int64_t>(most, 1, kMostRows / 4));
  const Footprint tile{.scratch = width * kPairBytes, .fixed = width * b_row_bytes, .widest = width * kBytes<double>};
  const int64_t height =
      std::min<int64_t>(plan_chunks(context, a.rows(), Side::footprint(context, a) + tile).chunk_rows, kMostRows);

  for (int64_t left = 0; left < b.rows(); left += width) {
    const int64_t across = std::min(width, b.rows() - left), padded = round_up(across, panel);
    const Side others(target, b, left, across);
    const DeviceArray transposed(queue, float64, cols * padded);
    convert(target, others.values.rows.shaped({{across, cols}, {cols, 1}}),
            transposed.view({{across}, {cols, padded}}));
    const Array panels = transposed.view({{panel}, {cols, padded}, {padded / panel, panel}});
    for (int64_t top = 0; top < a.rows(); top += height) {
      context.poll();
      const int64_t down = std::min(height, a.rows() - top);
      const Side rows(target, a, top, down);
      double* corner = out + top * b.rows() + left;
      const bool whole = across == b.rows(), in_place = whole && queue.holds(corner);
      const DeviceArray room = in_place ? DeviceArray() : DeviceArray(queue, float64, down * across);
      const Array found =
          in_place ? queue.borrow(corner, float64, {{across}, {down, across}}) : room.matrix(down, across);
      a.metric == Metric::l2 ? differences({rows.values.rows, panels, found})
                             : products({rows.values.rows, panels, int32_t{a.metric == Metric::cosine},
                                         rows.norms.matrix(2, down), others.norms.matrix(2, across), found});
      if (whole && !in_place) queue.download(found, corner);
      for (int64_t i = 0; !whole && i < down; ++i) queue.deliver(found.part(1, i, 1), corner + i * b.rows());
    }
  }
}

}  // namespace nearkit::detail
