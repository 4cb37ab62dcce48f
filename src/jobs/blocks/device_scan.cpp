// The scan on a device, a wave of values at a time. The host adds up the totals of the blocks.
#include "data/convert.h"
#include "data/parts/device_views.h"
#include "jobs/blocks/scan.h"

namespace nearkit::detail {
namespace {

/// False if a value or a sum may be out of range. The sums are then unspecified.
template <class T>
bool scan_in_waves(Context& context, const MatrixView& view, std::span<T> sums) {
  constexpr ElementType kType = element_type_of<T>();
  const Target target = context.gpu();
  const BlockScan<T> passes(target);
  // Each value has its sum, and a share of its block's totals.
  Footprint needs = DeviceMatrix::footprint(context, view, kType) + Footprint{.scratch = 17, .multiple = kScanBlock};
  needs.kept = 0;
  const int64_t wave = plan_chunks(context, view.rows(), needs).chunk_rows;
  const DeviceArray values(*target.queue, kType, wave), found(*target.queue, kType, wave);
  std::vector<T> offsets(wave / kScanBlock);
  std::vector<int64_t> magnitudes(offsets.size());
  T sum = 0;
  for (int64_t begin = 0; begin < view.rows(); begin += wave) {
    context.poll();
    const int64_t count = std::min(wave, view.rows() - begin), blocks = ceil_div(count, kScanBlock);
    const Array padded = values.first(blocks * kScanBlock);
    fill(target, padded.part(0, (blocks - 1) * kScanBlock, kScanBlock), 0);
    bring(target, row_range(view, begin, count), values.matrix(count, 1));
    passes.totals(padded, offsets.data(), magnitudes.data());
    for (int64_t i = 0; i < blocks; ++i) {
      if (!is_safe(sum, magnitudes[i])) return false;
      sum += std::exchange(offsets[i], sum);
    }
    passes.sums(padded, offsets.data(), found.all());
    target.queue->deliver(found.first(count), &sums[begin]);
  }
  return true;
}

}  // namespace

template <class T>
void scan_on_device(Context& context, const VectorView& values, std::span<T> sums) {
  if (!check_scan(values, sums)) return;
  const MatrixView view = reachable(context, values.column());
  // Only the host can tell whether such an integer is a value of the sums' type.
  const bool may_not_fit =
      view.type() == ElementType::uint64 || (view.type() == ElementType::int64 && std::is_floating_point_v<T>);
  if (!may_not_fit && scan_in_waves(context, view, sums)) return;

  Context host(context, {.threads = context.workers(), .memory = context.memory_left(), .host_only = true});
  if (!context.on_device(sums.data())) return scan(host, host.on_host(values), sums);
  host.require_memory(sums.size_bytes());
  std::vector<T> own(sums.size());
  scan(host, host.on_host(values), std::span(own));
  context.deliver(own.data(), sums.size_bytes(), sums.data());
}

template void scan_on_device(Context&, const VectorView&, std::span<int64_t>);
template void scan_on_device(Context&, const VectorView&, std::span<double>);

}  // namespace nearkit::detail
