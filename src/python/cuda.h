// Arrays in a CUDA device's memory, which nearkit/_cuda.py builds on. Each is described by a layout: a NumPy array at
// the device's address, which nothing may read.
#pragma once

#include "python/call.h"
#include "runtime/context.h"
#include "runtime/device/array.h"

namespace nearkit::python {

/// The layout of a DLPack capsule, which it owns from now on, and whether the elements are the bits of bfloat16.
template <class... ReadOnly>
nb::object layout_of(nb::handle capsule) {
  nb::ndarray<ReadOnly...> tensor;
  if (!nb::try_cast(capsule, tensor, false)) return nb::none();
  const bool is_bfloat16 = tensor.dtype() == kBfloat16;
  return nb::make_tuple(as_numpy(tensor, is_bfloat16 ? nb::dtype<uint16_t>() : tensor.dtype()), is_bfloat16);
}

inline nb::object import_layout(nb::handle capsule) {
  const nb::object writable = layout_of<>(capsule);
  return writable.is_none() ? layout_of<nb::ro>(capsule) : writable;
}

/// An object with __dlpack__. The array is complete, so its consumer's stream has nothing to wait for.
inline nb::object export_layout(const CudaArray& array) {
  const auto layout = nb::cast<nb::ndarray<>>(array.layout);
  const std::vector<size_t> shape(layout.shape_ptr(), layout.shape_ptr() + layout.ndim());
  return nb::ndarray<nb::array_api>(layout.data(), shape.size(), shape.data(), array.layout, layout.stride_ptr(),
                                    layout.dtype(), nb::device::cuda::value, array.device)
      .cast();
}

/// Calls task(a context on the device) without the GIL.
void on_device(int device, const auto& task) {
  const Execution execution{.threads = 1, .target = "cuda:" + std::to_string(device)};
  const nb::gil_scoped_release release;
  detail::Context context(execution, "");
  task(context);
  context.wait();
}

/// The layout of new bytes, which are freed with the last of its views and exports.
inline nb::object allocate_layout(int device, int64_t bytes) {
  auto memory = std::make_unique<detail::DeviceArray>();
  on_device(device, [&](const detail::Context& context) {
    *memory = {*context.gpu().queue, ElementType::uint8, bytes};
    memory->keep();
  });
  const nb::capsule owner(memory.get(), [](void* held) noexcept { delete static_cast<detail::DeviceArray*>(held); });
  void* address = memory.release()->all().memory->handle;
  return nb::ndarray<nb::numpy, uint8_t>(address, {static_cast<size_t>(bytes)}, owner).cast();
}

/// Both arrays have the same size, and no gaps.
inline void upload(const CudaArray& to, const nb::ndarray<nb::ro>& from) {
  void* address = Borrowed("result", to.layout).data();
  on_device(to.device, [&](const detail::Context& context) {
    context.deliver(from.data(), static_cast<int64_t>(from.nbytes()), address);
  });
}

/// So many bytes, from this far after the array's first element.
inline nb::object download(const CudaArray& from, int64_t offset, int64_t bytes) {
  const std::byte* first = static_cast<const std::byte*>(Borrowed("array", from.layout).data()) + offset;
  std::vector<uint8_t> copy(bytes);
  on_device(from.device, [&](const detail::Context& context) {
    if (!context.on_device(first)) throw InvalidInput("an array says that it is on a CUDA device, but is not");
    detail::Queue& queue = *context.gpu().queue;
    queue.download(queue.borrow(first, ElementType::uint8, {{bytes}}), copy.data());
  });
  return to_numpy(std::move(copy));
}

inline void define_cuda(nb::module_& module) {
  nb::class_<CudaArray>(module, "CudaArray")
      .def(nb::init<nb::object, int>(), nb::arg("layout"), nb::arg("device"))
      .def_ro("_layout", &CudaArray::layout)
      .def_ro("device", &CudaArray::device)
      .def("_export", export_layout)
      .def("_upload", upload)
      .def("_download", download);
  module.def("import_layout", import_layout);
  module.def("allocate_layout", allocate_layout);
}

}  // namespace nearkit::python
