#include "check/tensor.h"

#include <algorithm>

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
  array_.data = first_ = memory_->data() + kGuardBytes;
}

Tensor Tensor::view(int64_t first, detail::Array::Dimension inner, detail::Array::Dimension outer) const {
  Tensor other = *this;
  other.first_ = address(first);
  other.array_ = {other.first_, type(), {inner, outer}};
  return other;
}

double Tensor::operator()(int64_t i, int64_t j, int64_t k) const {
  double value = 0;
  detail::with_type(type(), [&]<class T>(T) { value = static_cast<double>(at<T>(i, j, k)); });
  return value;
}

void Tensor::for_each(const std::function<void(int64_t, int64_t, int64_t)>& visit) const {
  for (int64_t k = 0; k < extent(2); ++k) {
    for (int64_t j = 0; j < extent(1); ++j) {
      for (int64_t i = 0; i < extent(0); ++i) visit(i, j, k);
    }
  }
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
