#include "jobs/blocks/gather.h"

#include <bit>
#include <cmath>

#include "data/checks.h"
#include "data/convert.h"
#include "data/memory.h"
#include "data/rows.h"
#include "jobs/blocks/assign.h"
#include "kernels/lists.h"
#include "runtime/device/array.h"
#include "runtime/fault.h"
#include "runtime/with_type.h"

namespace nearkit {
namespace detail {
namespace {

/// What a thread copies at a time, what a device does, and the largest source that goes to a device.
constexpr int64_t kBlockBytes = 256 << 10, kDeviceBlockBytes = 4 << 20, kMostDeviceBytes = 1 << 30;

int64_t row_bytes(const MatrixView& view) { return view.cols() * element_size(view.type()); }

int rows_in(int64_t bytes, const MatrixView& view) {
  return static_cast<int>(std::max<int64_t>(bytes / (row_bytes(view) + 16), 1));
}

/// Rows as the kernel takes them: runs of adjacent bytes. It has 32 bits for each extent and stride.
Array as_runs(const MatrixView& view, int64_t first, int64_t count) {
  const int64_t size = element_size(view.type());
  const int64_t run = view.col_stride_bytes() == size && row_bytes(view) <= INT32_MAX ? row_bytes(view) : size;
  const int64_t runs = row_bytes(view) / run;
  return {static_cast<const std::byte*>(view.data()) + first * view.row_stride_bytes(),
          ElementType::uint8,
          {{run}, {runs, runs > 1 ? view.col_stride_bytes() : 0}, {count, count > 1 ? view.row_stride_bytes() : 0}}};
}

/// Room for `count` rows of the source, `stride` bytes apart.
Array destination(const Array& source, std::byte* out, int64_t count, int64_t stride) {
  const int64_t run = source.dims[0].extent;
  return {out, ElementType::uint8, {{run}, {source.dims[1].extent, run}, {count, count > 1 ? stride : 0}}};
}

/// Halves whatever is too large for the kernel's 32 bits.
void copy_part(const Kernel<kernels::GatherRows>& kernel, const MatrixView& data, std::span<const int64_t> rows,
               std::byte* out, int64_t out_stride) {
  const auto [lowest, highest] = std::minmax_element(rows.begin(), rows.end());
  const Array source = as_runs(data, *lowest, *highest - *lowest + 1);
  if (std::abs(source.dims[1].stride) > INT32_MAX) {
    const int64_t size = element_size(data.type());
    for (int64_t col = 0; col < data.cols(); ++col) {
      const void* first = static_cast<const std::byte*>(data.data()) + col * data.col_stride_bytes();
      copy_part(kernel, {first, data.type(), data.rows(), 1, data.row_stride_bytes(), size}, rows, out + col * size,
                out_stride);
    }
  } else if (rows.size() > kMaxBlockRows ||
             std::max(source.dims[2].extent, std::abs(source.dims[2].stride)) > INT32_MAX) {
    const size_t half = rows.size() / 2;
    copy_part(kernel, data, rows.first(half), out, out_stride);
    copy_part(kernel, data, rows.subspan(half), out + half * out_stride, out_stride);
  } else {
    std::array<int32_t, kMaxBlockRows> index;
    for (size_t i = 0; i < rows.size(); ++i) index[i] = static_cast<int32_t>(rows[i] - *lowest);
    kernel({source, Indices(index.data(), rows.size()), destination(source, out, std::ssize(rows), out_stride)});
  }
}

void copy_block(Target host, const MatrixView& data, std::span<const int64_t> rows, void* out) {
  copy_part({host, ElementType::uint8}, data, rows, static_cast<std::byte*>(out), row_bytes(data));
}

/// The data in the device's memory, if it has plain strides and fits there whole.
std::optional<DeviceArray> upload(const Context& context, const MatrixView& data) {
  if (!context.on_gpu() || data.row_stride_bytes() < 0 || data.col_stride_bytes() < 0) return std::nullopt;
  Queue& queue = *context.gpu().queue;
  const int64_t bytes = as_runs(data, 0, data.rows()).span();
  const int64_t room =
      std::min({kMostDeviceBytes, queue.device().info().largest_allocation, queue.room() - kDeviceBlockBytes,
                context.memory_limit() > 0 ? context.memory_limit() - kDeviceBlockBytes : INT64_MAX});
  if (std::max(bytes + row_bytes(data), data.rows()) > room) return std::nullopt;
  DeviceArray copy(queue, ElementType::uint8, bytes);
  copy.upload(data.data(), bytes);
  return copy;
}

void gather(Context& context, const MatrixView& data, const MatrixView& indices, void* out) {
  const std::optional<DeviceArray> on_device = upload(context, data);
  const auto gather_block = [&](const Block& block, int) {
    std::vector<int64_t> rows(block.size);
    convert_rows(indices, block.begin, block.size, ElementType::int64, rows.data());
    for (const int64_t& row : rows) {
      if (row >= 0 && row < data.rows()) continue;
      const std::string value = indices.type() == ElementType::uint64 ? text(static_cast<uint64_t>(row)) : text(row);
      refuse({"indices", block.begin + (&row - rows.data())}, "is ", value, ", outside 0 to ", data.rows() - 1);
    }
    std::byte* to = static_cast<std::byte*>(out) + block.begin * row_bytes(data);
    if (!on_device) return copy_block(context.target(), data, rows, to);
    const Array source = as_runs(data, 0, data.rows());
    Kernel<kernels::GatherRows>(context.gpu(), ElementType::uint8)
        .with_transfers({on_device->view({source.dims[0], source.dims[1], source.dims[2]}),
                         std::vector<int32_t>(rows.begin(), rows.end()),
                         destination(source, to, block.size, row_bytes(data))});
  };
  const int block_rows = rows_in(on_device ? kDeviceBlockBytes : kBlockBytes, data);
  on_device ? context.for_kernel_blocks(indices.rows(), block_rows, gather_block)
            : context.for_blocks(indices.rows(), block_rows, gather_block);
}

void check_output(const OutputView& out, const MatrixView& data, int64_t rows) {
  if (out.type() != data.type()) refuse("out", "the element type must be that of the data");
  if (out.size() % data.cols() != 0 || out.size() / data.cols() != rows) {
    refuse("out", "there are ", out.size(), " elements for ", rows, " rows of ", data.cols(), " columns");
  }
  if (out.data() == nullptr && rows > 0) refuse("out", "the pointer is null");
}

/// The bits of the nearest 16-bit float that has this many bits of fraction. Rounding through float32 would round
/// twice.
uint16_t nearest_short_float(double value, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1, largest = 0x7fff - (1 << fraction_bits);
  const int exponent = std::clamp(std::ilogb(value), 1 - bias, bias + 1);
  // The leading 1 of a normal number, or a carry out of its fraction, adds to the exponent's field.
  const double bits =
      std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent)) + ((exponent + bias - 1) << fraction_bits);
  return static_cast<uint16_t>(static_cast<int>(std::min<double>(bits, largest)) | (std::signbit(value) ? 0x8000 : 0));
}

template <class T>
T nearest_value(double value) {
  if constexpr (std::is_class_v<T>) {
    return {nearest_short_float(value, std::is_same_v<T, Float16> ? 10 : 7)};
  } else {
    using Limits = std::numeric_limits<T>;
    if (value >= static_cast<double>(Limits::max())) return Limits::max();
    if (value <= static_cast<double>(Limits::lowest())) return Limits::lowest();
    return static_cast<T>(std::is_integral_v<T> ? std::nearbyint(value) : value);
  }
}

void round_to_type(const std::vector<double>& values, ElementType type, void* out) {
  const auto write = [&]<class T>(T) { std::ranges::transform(values, static_cast<T*>(out), nearest_value<T>); };
  if (type == ElementType::float16) return write(Float16{});
  type == ElementType::bfloat16 ? write(BFloat16{}) : with_type(type, write);
}

}  // namespace

void copy_rows(Context& context, const MatrixView& data, std::span<const int64_t> rows, void* out) {
  context.for_blocks(std::ssize(rows), rows_in(kBlockBytes, data), [&](const Block& block, int) {
    copy_block(context.target(), data, rows.subspan(block.begin, block.size),
               static_cast<std::byte*>(out) + block.begin * row_bytes(data));
  });
}

}  // namespace detail

GatherResult gather_rows(const MatrixView& data, const VectorView& indices, const OutputView& out,
                         const GatherOptions& options) {
  using namespace detail;
  Context context(options.execution, "gather_rows");
  check_shape("data", data);
  if (indices.size() != 0) {
    check_shape("indices", indices.column());
    if (!is_integer(indices.column().type())) refuse("indices", "the element type is not an integer type");
  }
  check_output(out, data, indices.size());
  check_host_memory(context, "out", out.data());
  gather(context, context.on_host(data), context.on_host(indices.column()), out.data());
  return context.finish(GatherResult{});
}

ReconstructResult reconstruct(const MatrixView& data, const MatrixView& centers, const OutputView& out,
                              const ReconstructOptions& options) {
  using namespace detail;
  Context context(options.execution, "reconstruct");
  std::optional<RowsToLabel> rows(std::in_place, context, data, options.metric, VectorView(), centers.rows());
  const Matrix<double> exact = admit_centers(context, "centers", centers, rows->dataset);
  check_output(out, data, data.rows());
  check_host_memory(context, "out", out.data());
  claim_memory(context, rows->dataset, kBytes<int32_t>, center_bytes(kLabelingCopies + 1, exact.rows, exact.cols));
  const std::vector<int32_t> labels = rows->labels(exact);
  rows.reset();  // Which makes room on a device.

  const Storage<std::byte> rounded(exact.rows * row_bytes(data));
  round_to_type(exact.values, data.type(), rounded.data());
  gather(context, dense_view(rounded.data(), data.type(), exact.rows, exact.cols), VectorView(labels).column(),
         out.data());
  return context.finish(ReconstructResult{});
}

}  // namespace nearkit
