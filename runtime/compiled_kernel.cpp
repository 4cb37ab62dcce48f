#include "runtime/compiled_kernel.h"

#include <array>
#include <limits>
#include <string>

#include "nearkit/error.h"
#include "runtime/device/buffers.h"
#include "runtime/halide.h"
#include "runtime/text.h"
#include "runtime/tuning.h"

namespace nearkit::detail {
namespace {

constexpr size_t kMaxArguments = 24;

halide_type_t halide_type(ElementType type) {
  const auto bits = static_cast<uint8_t>(8 * element_size(type));
  if (type == ElementType::bfloat16) return {halide_type_bfloat, bits};
  if (type >= ElementType::float16) return {halide_type_float, bits};
  return {type >= ElementType::uint8 ? halide_type_uint : halide_type_int, bits};
}

bool is_chosen(const KernelRow& row, Target target) {
  const auto entry = target.tuned->schedules.find(row.group);
  return entry != target.tuned->schedules.end() && entry->second == row.alternative;
}

const KernelRow* find_row(const KernelRows& rows, Target target, ElementType type, std::string_view variant) {
  const KernelRow* found = nullptr;
  for (int index = target.index; index >= 0 && found == nullptr; index = table::targets[index].extends) {
    for (const KernelRow& row : rows.rows) {
      if (row.target != index || row.type != type || row.variant != variant) continue;
      if (target.tuned == nullptr || is_chosen(row, target)) return &row;  // The default comes first.
      if (found == nullptr) found = &row;
    }
  }
  return found;
}

}  // namespace

bool table::serves(const KernelRows& rows, const KernelRow& row, int target) {
  const KernelRow* found = find_row(rows, {target}, row.type, row.variant);
  return found != nullptr && found->target == row.target;
}

CompiledKernel::CompiledKernel(const KernelRows& rows, Target target, ElementType type, std::string_view variant)
    : name_(rows.name), row_(find_row(rows, target, type, variant)), queue_(target.queue) {
  if (row_ == nullptr) throw Error(text("this build has no kernel ", name_, " ", variant, " for ", target.name()));
}

bool CompiledKernel::exists(const KernelRows& rows, Target target, ElementType type, std::string_view variant) {
  return find_row(rows, target, type, variant) != nullptr;
}

int CompiledKernel::parameter(std::string_view name) const {
  for (std::string_view list = row_->parameters; !list.empty();) {
    std::string_view pair = take_word(list);
    if (int value = 0; take_word(pair, '=') == name && read_number(pair, value)) return value;
  }
  throw Error(text("the kernel table gives ", name_, " no parameter ", name));
}

uint32_t CompiledKernel::call(std::span<const Argument> arguments) const {
  // Left uninitialised: zeroing room for the most arguments would cost more than a small kernel.
  union Slot {
    Slot() {}  // NOLINT(modernize-use-equals-default): a defaulted constructor would be deleted.
    struct {
      halide_buffer_t buffer;
      std::array<halide_dimension_t, 3> dims;
    } value;
  };
  std::array<Slot, kMaxArguments> slots;
  std::array<void*, kMaxArguments + 1> pointers;

  CallState state(queue_);
  void* user_context = &state;
  pointers[0] = static_cast<void*>(&user_context);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Argument& array = arguments[i];
    auto& [buffer, dims] = slots.at(i).value;
    pointers[i + 1] = array.rank < 0 ? const_cast<uint64_t*>(&array.scalar) : static_cast<void*>(&buffer);
    if (array.rank < 0) continue;
    if (array.memory != nullptr && queue_ == nullptr) {
      throw Error(text("the kernel ", name_, " runs on the host, but was given a device's array"));
    }
    for (int d = 0; d < array.rank; ++d) {
      const auto [extent, stride] = array.dims[d];
      if (std::max(extent, stride) > std::numeric_limits<int32_t>::max()) {
        throw InvalidInput(text("an array of the kernel ", name_, " has a side of 2^31 elements or more"));
      }
      if (extent < 0) throw Error(text("an array of the kernel ", name_, " has a negative side"));
      dims[d] = {0, static_cast<int32_t>(extent), static_cast<int32_t>(stride)};
    }
    buffer = {.device = 0,
              .device_interface = nullptr,
              .host = static_cast<uint8_t*>(const_cast<void*>(array.data)),
              .flags = 0,
              .type = halide_type(array.type),
              .dimensions = array.rank,
              .dim = dims.data(),
              .padding = nullptr};
  }

  if (!table::targets[row_->target].gpu) {
    state.check(row_->call(pointers.data()), "the kernel", name_);
    return 0;
  }
  if (queue_ == nullptr) throw Error(text("the kernel ", name_, " runs on a device, but was given no queue"));
  // Without a host pointer, a schedule that leaves a stage on the host is an error and not a hidden transfer.
  DeviceBuffers buffers(state);
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].rank >= 0) buffers.bind(arguments[i], slots[i].value.buffer);
  }
  state.check(row_->call(pointers.data()), "the kernel", name_);
  uint32_t written = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].rank >= 0 && slots[i].value.buffer.device_dirty()) written |= 1U << i;
  }
  return written;
}

}  // namespace nearkit::detail
