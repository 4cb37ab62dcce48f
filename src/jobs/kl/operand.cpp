#include "jobs/kl/operand.h"

#include <algorithm>
#include <utility>

#include "data/checks.h"
#include "data/convert.h"
#include "data/parts/device_views.h"
#include "runtime/fault.h"

namespace nearkit::detail {
namespace {

void check_view(const std::string& name, const ArrayView& view) {
  const std::vector<int64_t>& shape = view.shape();
  if (shape.empty()) refuse(name, view.data() == nullptr ? "is missing" : "is a single number, but needs an axis");
  if (view.strides_bytes().size() != shape.size()) {
    refuse(name, "there are ", view.strides_bytes().size(), " strides for the shape ", tuple_text(shape));
  }
  int64_t size = 1;
  for (const int64_t extent : shape) {
    if (extent == 0) refuse(name, "is empty: its shape is ", tuple_text(shape));
    if (extent < 0 || extent > kMostValues / size) refuse(name, "no array has the shape ", tuple_text(shape));
    size *= extent;
  }
  check_shape(name, {view.data(), view.type(), 1, 1, 0, 0});  // For the pointer and the type.
}

}  // namespace

std::string tuple_text(const std::vector<int64_t>& numbers) { return text("(", joined(numbers), ")"); }

Operand::Operand(std::string name, const ArrayView& view, int64_t first_row)
    : name_(std::move(name)), first_row_(first_row) {
  check_view(name_, view);
  for (size_t axis = view.shape().size() - 1; axis-- > 0;) {
    const Axis next{view.shape()[axis], view.strides_bytes()[axis]};
    rows_ *= next.extent;
    if (!outer_.empty() && outer_.back().extent * outer_.back().stride == next.stride) {
      outer_.back().extent *= next.extent;
    } else if (next.extent > 1) {
      outer_.push_back(next);
    }
  }
  const Axis inner = outer_.empty() ? Axis{1, 0} : outer_.front();
  if (!outer_.empty()) outer_.erase(outer_.begin());
  run_ = {view.data(), view.type(), inner.extent, view.shape().back(), inner.stride, view.strides_bytes().back()};
}

std::span<const std::byte> Operand::reach() const {
  std::vector<Axis> axes = outer_;
  axes.push_back({run_.rows(), run_.row_stride_bytes()});
  axes.push_back({run_.cols(), run_.col_stride_bytes()});
  const auto *begin = static_cast<const std::byte*>(run_.data()), *end = begin + element_size(type());
  for (const Axis& axis : axes) (axis.stride < 0 ? begin : end) += (axis.extent - 1) * axis.stride;
  return {begin, end};
}

bool Operand::overlaps(const void* data, size_t bytes) const {
  const auto begin = reinterpret_cast<uintptr_t>(reach().data()), other = reinterpret_cast<uintptr_t>(data);
  return other < begin + reach().size() && begin < other + bytes;
}

Operand Operand::on_host(Context& context) const {
  if (!context.on_device(run_.data())) return *this;
  const std::span all = reach();
  const std::byte* first =
      context.download(all.data(), std::ssize(all)) + (static_cast<const std::byte*>(run_.data()) - all.data());
  Operand copy = *this;
  copy.run_ = {first, type(), run_.rows(), run_.cols(), run_.row_stride_bytes(), run_.col_stride_bytes()};
  return copy;
}

Operand Operand::reachable(Context& context) const {
  const auto is_whole = [&](int64_t stride) { return stride % element_size(type()) == 0; };
  const bool readable = suits_kernels(row_range(run_, 0, 1)) && is_whole(run_.row_stride_bytes()) &&
                        std::ranges::all_of(outer_, is_whole, &Axis::stride);
  return readable ? *this : on_host(context);
}

MatrixView Operand::start_of(const Window& window) const {
  const int64_t row = (window.row - first_row_) % run_.rows();
  int64_t offset = row * run_.row_stride_bytes() + window.col * run_.col_stride_bytes();
  int64_t run = (window.row - first_row_) / run_.rows();
  for (const Axis& axis : outer_) {
    offset += run % axis.extent * axis.stride;
    run /= axis.extent;
  }
  return {static_cast<const std::byte*>(run_.data()) + offset,
          type(),
          std::min(window.rows, run_.rows() - row),
          window.cols,
          run_.row_stride_bytes(),
          run_.col_stride_bytes()};
}

std::optional<Array> Operand::in_place(const Window& window) const {
  const MatrixView view = start_of(window);
  const int64_t size = element_size(type()), least = window.cols * size;
  const int64_t stride = window.rows == 1 ? least : view.row_stride_bytes();
  if (view.rows() < window.rows || (view.col_stride_bytes() != size && window.cols > 1) ||
      reinterpret_cast<uintptr_t>(view.data()) % size != 0 || stride % size != 0 || stride < least ||
      stride > INT32_MAX) {
    return std::nullopt;
  }
  return Array(view.data(), type(), {{window.cols}, {window.rows, stride / size}});
}

Array Operand::copy(const Window& window, ElementType type, Storage<std::byte>& scratch) const {
  const int64_t row_bytes = window.cols * element_size(type);
  std::byte* out = scratch.reserve(window.rows * row_bytes);
  for (int64_t done = 0; done < window.rows;) {
    const MatrixView view = start_of({window.row + done, window.rows - done, window.col, window.cols});
    convert_rows(view, 0, view.rows(), type, out + done * row_bytes);
    done += view.rows();
  }
  return {out, type, {{window.cols}, {window.rows, window.cols}}};
}

}  // namespace nearkit::detail
