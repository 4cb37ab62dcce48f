#include "jobs/prepared/on_gpu.h"

#include "data/convert.h"
#include "data/parts/device_rows.h"
#include "jobs/blocks/assign.h"
#include "jobs/blocks/scan.h"
#include "kernels/sums.h"

namespace nearkit::detail {
namespace {

using enum ElementType;
using kernels::MoveRows;
using Window = RunningSums::Window;

void assign_on_gpu(Context& context, const MatrixView& data, const Dataset& centers, CentersOnGpu& kept,
                   int32_t* labels, double* distances) {
  if (kept.copy.size() == 0) {
    kept.values = {centers.rows(), centers.cols(), std::vector<double>(centers.rows() * centers.cols())};
    convert_rows(centers.raw.view(), 0, centers.rows(), float64, kept.values.values.data());
    kept.copy = {*context.gpu().queue, kept.values.values};
  }
  RowsToLabel rows(context, data, centers.metric, {}, centers.rows());
  rows.dataset.coordinate_bound = std::max(rows.dataset.coordinate_bound, centers.coordinate_bound);
  rows.label_on_device(kept.values, {labels, distances}, &kept.copy);
}

/// Adds the columns from `first` on of downloaded sums, which are (col, limb, label).
void add_limbs(const Array& from, int64_t first, const Array& to) {
  const auto* digits = static_cast<const int64_t*>(from.data) + first;
  auto* sums = static_cast<int64_t*>(const_cast<void*>(to.data));
  for (int64_t label = 0; label < to.dims[2].extent; ++label) {
    for (int64_t limb = 0; limb < to.dims[1].extent; ++limb) {
      int64_t* own = sums + limb * to.dims[1].stride + label * to.dims[2].stride;
      std::transform(own, own + to.cols(), digits + limb * from.dims[1].stride + label * from.dims[2].stride, own,
                     std::plus());
    }
  }
}

/// The sums come to the host each time that they are due to be carried.
bool add_on_gpu(Context& context, const MatrixView& data, const int32_t* labels, const MatrixView& weights,
                Totals& totals) {
  if (!suits_kernels(data)) return false;
  const Rows rows(data);
  totals.range = check_where_they_lie(context, "data", rows);
  const bool weighted = weights.rows() > 0;
  if (!weighted) totals.weight_range = {1, 0};
  if (totals.range.largest > RunningSums::kLargest || totals.products().underflows()) return false;

  const Target target = context.gpu();
  Queue& queue = *target.queue;
  const Window window = totals.products(), weight_window = Window::of(totals.weight_range);
  totals.sums.reserve(window);
  totals.weights.reserve(weight_window);
  const int64_t k = std::ssize(totals.counts), cols = data.cols(), width = cols + MoveRows::kMoreCols;
  const int64_t limbs = std::max(window.high - window.low, weight_window.high - weight_window.low);
  if (k * limbs * width * kBytes<int64_t> > kMaxArrayBytes) return false;
  const Footprint own{.scratch = kBytes<int32_t, int32_t, double, double, float>,
                      .fixed = (k * width + 5) * limbs * kBytes<int64_t>};
  const Footprint needs = DeviceMatrix::footprint(context, data, rows.type()).in_passing() + own;
  const int64_t step =
      std::min<int64_t>(plan_chunks(context, data.rows(), needs).chunk_rows, RunningSums::kRowsPerCarry);
  const DeviceArray units(queue, window.units()), weight_units(queue, weight_window.units()),
      sums(queue, int64, k * limbs * width), own_labels(queue, int32, step), none(queue, int32, step),
      own_weights(queue, float64, step);
  const DeviceArray size(queue, std::array{static_cast<int32_t>(step)});
  fill(target, none.all(), -1);
  for (int64_t begin = 0; begin < data.rows(); begin += step) {
    context.poll();
    const int64_t count = std::min(step, data.rows() - begin);
    const DeviceMatrix values(target, row_range(data, begin, count), rows.type());
    own_labels.upload(labels + begin, count);
    if (weighted) bring(target, row_range(weights, begin, count), own_weights.matrix(count, 1));
    fill(target, sums.all(), 0);
    const std::initializer_list<Array::Dimension> shape{{width}, {limbs, width}, {k, limbs * width}};
    Kernel<MoveRows>(target, rows.type(), weighted ? "weighted" : "")(
        {values.rows, own_labels.first(count), none.first(count), own_weights.first(count), size.all(),
         units.matrix(1, units.size()), weight_units.matrix(1, weight_units.size()), 1.0, static_cast<int32_t>(k),
         sums.view(shape)});

    const std::vector<int64_t> found = sums.download<int64_t>(sums.size());
    add_limbs({found.data(), shape}, 0, totals.sums.open(window));
    if (weighted) add_limbs({found.data(), shape}, cols + MoveRows::kWeight, totals.weights.open(weight_window));
    for (int64_t label = 0; label < k; ++label) {
      (weighted ? totals.counts : totals.fresh)[label] += found[label * limbs * width + cols + MoveRows::kJoined];
    }
    totals.sums.carry();
    totals.weights.carry();
  }
  return true;
}

}  // namespace

constinit const PreparedOnGpu nearkit_prepared_on_gpu{assign_on_gpu, add_on_gpu, scan_on_device<int64_t>,
                                                      scan_on_device<double>};

}  // namespace nearkit::detail
