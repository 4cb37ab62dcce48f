// A kernel call between transfers, for the jobs whose arrays live on the host.
#include <cstring>
#include <utility>

#include "runtime/compiled_kernel.h"
#include "runtime/device/array.h"

namespace nearkit::detail {
namespace {

/// Writes only the array's own elements, as the gaps between its rows may be another array's. One without gaps is
/// only put on the list.
void download(const DeviceArray& copy, const Array& array, std::vector<std::pair<Array, void*>>& gapless) {
  auto* out = static_cast<std::byte*>(const_cast<void*>(array.data));
  const auto extent = [&](int d) { return d < array.rank ? array.dims[d].extent : 1; };
  if (extent(0) * extent(1) * extent(2) == copy.size()) return void(gapless.emplace_back(copy.all(), out));

  const int64_t size = element_size(array.type);
  std::vector<std::byte> span(copy.size() * size);
  copy.download(span.data(), copy.size());
  for (int64_t plane = 0; plane < extent(2); ++plane) {
    for (int64_t row = 0; row < extent(1); ++row) {
      const int64_t at = (plane * array.dims[2].stride + row * array.dims[1].stride) * size;
      std::memcpy(out + at, &span[at], extent(0) * size);
    }
  }
}

}  // namespace

void CompiledKernel::transfer_and_call(std::span<const Argument> arguments) const {
  const auto lock = queue_->enter();  // So that the threads of a job do not all hold copies at once.
  std::vector<Argument> moved(arguments.begin(), arguments.end());
  std::vector<DeviceArray> copies(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].rank < 0 || arguments[i].memory != nullptr) continue;
    // An output goes up too, since a kernel may update it in place.
    copies[i] = {*queue_, arguments[i].type, arguments[i].span()};
    copies[i].upload(std::exchange(moved[i].data, nullptr), copies[i].size());
    moved[i].memory = copies[i].all().memory;
  }
  const uint32_t written = call(moved);
  std::vector<std::pair<Array, void*>> gapless;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (copies[i].size() > 0 && (written >> i & 1) != 0) download(copies[i], arguments[i], gapless);
  }
  if (!gapless.empty()) queue_->download(gapless);
}

}  // namespace nearkit::detail
