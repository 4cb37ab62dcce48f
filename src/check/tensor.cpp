#include "check/tensor.h"

#include <algorithm>

#include "runtime/with_type.h"

namespace nearkit::check {
namespace {

constexpr std::byte kUnset{0xff};

}  // namespace

Tensor::Tensor(ElementType type, std::initializer_list<int64_t> extents, int64_t gap) : gap_(gap) {
  array_.type = type;
  int64_t size = extents.size() == 0 ? 1 + gap : 1;
  for (const int64_t length : extents) {
    array_.dims.at(array_.rank) = {length, size};
    size *= array_.rank++ == 0 ? length + gap : length;
  }
  memory_ = std::make_shared<detail::Storage<std::byte>>(size * element_size(type) + 2 * kGuardBytes, kUnset);
  array_.data = address();
}

double Tensor::operator()(int64_t i, int64_t j, int64_t k) const {
  double value = 0;
  detail::with_type(type(), [&]<class T>(T) { value = static_cast<double>(at<T>(i, j, k)); });
  return value;
}

void Tensor::set(double value, int64_t i, int64_t j, int64_t k) const {
  detail::with_type(type(), [&]<class T>(T) { at<T>(i, j, k) = static_cast<T>(value); });
}

Tensor Tensor::fill(const ByIndex& value) const {
  for (int64_t j = 0; j < extent(1); ++j) {
    for (int64_t i = 0; i < extent(0); ++i) set(value(i, j), i, j);
  }
  return *this;
}

bool Tensor::guards_intact() const {
  const auto unset = [](std::span<const std::byte> bytes) {
    return std::ranges::all_of(bytes, [](std::byte byte) { return byte == kUnset; });
  };
  for (int64_t k = 0; k < extent(2); ++k) {
    for (int64_t j = 0; j < extent(1); ++j) {
      if (!unset({address(extent(0), j, k), address(extent(0) + gap_, j, k)})) return false;
    }
  }
  return unset(memory().first(kGuardBytes)) && unset(memory().last(kGuardBytes));
}

}  // namespace nearkit::check
