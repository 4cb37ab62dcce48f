#include "jobs/blocks/aggregate.h"

#include <numeric>

#include "data/checks.h"
#include "data/convert.h"
#include "data/memory.h"
#include "runtime/fault.h"
#include "sums/device_sums.h"

namespace nearkit {
namespace detail {

const int32_t* checked_labels(Context& context, const MatrixView& view, int64_t k, Storage<int32_t>& copy) {
  if (!is_integer(view.type())) refuse("labels", "the element type is not an integer type");
  const bool in_place = Rows(view, ElementType::int32).in_place() && view.row_stride_bytes() == sizeof(int32_t);
  if (!in_place) {
    context.require_memory(view.rows() * int64_t{sizeof(int32_t)});
    copy.reserve(view.rows());
  }

  const auto check = [&](const auto* labels, const Block& block) {
    using Unsigned = std::make_unsigned_t<std::remove_cvref_t<decltype(*labels)>>;
    const auto is_bad = [&](auto label) { return static_cast<Unsigned>(label) >= static_cast<Unsigned>(k); };
    if (std::count_if(labels, labels + block.size, is_bad) == 0) return;
    const auto* bad = std::find_if(labels, labels + block.size, is_bad);
    const std::string value = view.type() == ElementType::uint64 ? text(static_cast<Unsigned>(*bad)) : text(*bad);
    refuse({"labels", block.begin + (bad - labels)}, "is ", value, ", outside 0 to ", k - 1);
  };
  PerWorker<Storage<int64_t>> scratch(context);
  context.for_blocks(view.rows(), 8 * kMaxBlockRows, [&](const Block& block, int worker) {
    if (in_place) return check(static_cast<const int32_t*>(view.data()) + block.begin, block);
    int64_t* labels = scratch[worker].reserve(block.size);
    convert_rows(view, block.begin, block.size, ElementType::int64, labels);
    check(labels, block);
    std::transform(labels, labels + block.size, &copy[block.begin], [](int64_t l) { return static_cast<int32_t>(l); });
  });
  return in_place ? static_cast<const int32_t*>(view.data()) : copy.data();
}

namespace {

/// As sums.update(labels, nullptr), for sums of these summands.
void add_on_device(Context& context, const Summands& summands, const int32_t* labels, ClusterSums& sums) {
  const int64_t k = std::ssize(sums.counts());
  const Chunks chunks(context, summands.rows.count(),
                      DeviceRows::footprint(context, summands.rows, false) +
                          DeviceWeights::footprint(summands.weights) +
                          DeviceSums::footprint(summands.rows.cols(), k, summands.most_limbs()) +
                          Footprint{.scratch = kBytes<int32_t>});
  DeviceRows rows(chunks, summands.rows, false);
  DeviceWeights weights(chunks, summands.weights);
  DeviceSums on_device(chunks, {&summands, 1}, k);
  const DeviceArray own_labels = chunks.scratch(ElementType::int32);
  chunks.for_each([&](const Block& chunk) {
    const Array values = rows.raw(chunk);
    own_labels.upload(labels + chunk.begin, chunk.size);
    on_device.add(values, weights.load(chunk), own_labels.first(chunk.size));
  });
  on_device.download(sums);
}

}  // namespace

AggregateResult aggregate(Context& context, const Summands& summands, const int32_t* labels, int64_t k) {
  const int64_t cols = summands.rows.cols();
  context.require_memory(ClusterSums::bytes(summands, k) + center_bytes(1, k, cols) + k * kBytes<int64_t, double>);
  ClusterSums sums(context, summands, k);
  if (context.on_gpu()) {
    add_on_device(context, summands, labels, sums);
  } else {
    sums.update(labels, nullptr);
  }

  AggregateResult result;
  result.sums = {k, cols, std::vector<double>(k * cols)};
  result.weights.resize(k);
  result.counts.assign(sums.counts().begin(), sums.counts().end());
  PerWorker<Storage<double>> scratch(context);
  context.for_blocks(k, Rows(result.sums).tile_rows(), [&](const Block& block, int worker) {
    std::vector<int32_t> list(block.size);
    std::iota(list.begin(), list.end(), static_cast<int32_t>(block.begin));
    sums.read(ClusterSums::Read::sums, list, &result.weights[block.begin], &result.sums(block.begin, 0),
              scratch[worker]);
    for (const int32_t label : list) {
      const auto overflows = [](double sum) { return !std::isfinite(sum); };
      if (overflows(result.weights[label]) || std::ranges::any_of(std::span(&result.sums(label, 0), cols), overflows)) {
        refuse("data", "a sum for label ", label, " overflows float64");
      }
    }
  });
  return result;
}

}  // namespace detail

AggregateResult aggregate(const MatrixView& data, const VectorView& labels, int64_t k,
                          const AggregateOptions& options) {
  using namespace detail;
  Context context(options.execution, "aggregate");
  check_shape("data", data);
  check_size("labels", labels, data.rows());
  if (k < 1 || k > 1 << 30) refuse_value("k", k, "but must be from 1 to 2^30");
  check_result_size("sums", k, data.cols());

  Storage<int32_t> label_copy;
  const int32_t* checked = checked_labels(context, context.on_host(labels.column()), k, label_copy);
  const Weights weights(context, options.weights, data.rows());
  const Rows rows = Rows(reachable(context, data)).on(context.target());
  const Range range = check_where_they_lie(context, "data", rows);
  return context.finish(detail::aggregate(context, {rows, range, weights, nullptr, data.rows()}, checked, k));
}

}  // namespace nearkit
