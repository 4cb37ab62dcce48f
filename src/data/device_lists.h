// Lists of a chunk's rows on the device: the constant ones, and one that a test of the rows makes.
#pragma once

#include "data/chunks.h"
#include "kernels/lists.h"

namespace nearkit::detail {

class DeviceLists {
 public:
  static constexpr Footprint kFootprint{.scratch = 12, .fixed = 4};

  explicit DeviceLists(const Chunks& chunks)
      : target_(chunks.target()),
        all_(chunks.sequence(ElementType::int32, 0, 1)),
        ones_(chunks.sequence(ElementType::int32, 1)),
        found_(chunks.scratch(ElementType::int32)),
        count_(chunks.device(), ElementType::int32, 1) {}

  /// 0, 1, ..., count - 1.
  [[nodiscard]] Array all_rows(int64_t count) const { return all_.first(count); }
  [[nodiscard]] Array ones(int64_t count) const { return ones_.first(count); }

  /// Lists the rows where a <= b for floats, or a != b for integers, in rising order. Only their number crosses the
  /// bus. The list lasts until the next one is made.
  Array find(const Array& a, const Array& b) {
    Kernel<kernels::ListRows>(target_, a.type)({a, b, found_.first(a.cols()), count_.view({})});
    count_.download(&size_, 1);
    return found_.first(size_);
  }

  [[nodiscard]] std::vector<int32_t> download_found() const { return found_.download<int32_t>(size_); }

  /// Copies values(list(i)) to element i of `out`, and returns those elements. The list is not empty.
  [[nodiscard]] Array gather(const Array& list, const Array& values, const DeviceArray& out) const {
    Kernel<kernels::Gather>(target_, values.type)({list, values, out.first(list.cols())});
    return out.first(list.cols());
  }

  void copy(const Array& values, const DeviceArray& out) const {
    Kernel<kernels::Gather>(target_, values.type)({all_rows(values.cols()), values, out.first(values.cols())});
  }

 private:
  Target target_;
  DeviceArray all_, ones_, found_, count_;
  int32_t size_ = 0;
};

}  // namespace nearkit::detail
