#include "data/parts/device_views.h"

#include "data/convert.h"
#include "data/parts/stream.h"

namespace nearkit::detail {
namespace {

using enum ElementType;

/// What the host gathers for one upload, where the values do not lie one after another.
constexpr int64_t kGatheredBytes = 128 << 10;

/// Kernels index with 32 bits. A row may reach over this many elements, and all the rows over about as many again.
constexpr int64_t kMostReach = 1 << 30;

/// In elements. That of a single row or column means nothing.
int64_t col_stride(const MatrixView& view) {
  return view.cols() == 1 ? 1 : view.col_stride_bytes() / element_size(view.type());
}
int64_t row_stride(const MatrixView& view) {
  return view.rows() == 1 ? view.cols() : view.row_stride_bytes() / element_size(view.type());
}

bool passes_through_float32(ElementType from, ElementType to) { return to == float64 && element_size(from) <= 2; }

/// As the table names them.
std::string_view conversion_variant(ElementType from, ElementType to) {
  if (from == float16 || from == bfloat16) return from == float16 ? "float16" : "bfloat16";
  if (to == compute_type(from)) return "";
  return to == float32   ? "to_float32"
         : to == float64 ? "to_float64"
         : to == int64   ? "to_int64"
         : to == uint8   ? "to_uint8"
                         : "to_uint16";
}

}  // namespace

bool is_dense(const MatrixView& view) {
  const int64_t size = element_size(view.type());
  return (view.cols() == 1 || view.col_stride_bytes() == size) &&
         (view.rows() == 1 || view.row_stride_bytes() == view.cols() * size);
}

bool suits_kernels(const MatrixView& view) {
  const int64_t size = element_size(view.type());
  const auto suits = [&](int64_t count, int64_t stride, int64_t most) {
    return count == 1 || (stride >= 0 && stride % size == 0 && stride / size <= most);
  };
  return reinterpret_cast<uintptr_t>(view.data()) % size == 0 &&
         suits(view.rows(), view.row_stride_bytes(), kMostReach / 256) &&
         suits(view.cols(), view.col_stride_bytes(), kMostReach / std::max<int64_t>(view.cols(), 1));
}

MatrixView reachable(Context& context, const MatrixView& view) {
  return suits_kernels(view) ? view : context.on_host(view);
}

int64_t reach_bytes(const MatrixView& view) { return 2 * row_stride(view); }

Array borrow(const Queue& queue, const MatrixView& view) {
  return queue.borrow(view.data(), view.type(), {{view.cols(), col_stride(view)}, {view.rows(), row_stride(view)}});
}

/// Long columns go up one by one, and the device turns them into rows.
bool goes_by_columns(const MatrixView& view) {
  const int64_t size = element_size(view.type());
  return Rows(view).column_major() && view.row_stride_bytes() == size && view.rows() * size >= kGatheredBytes;
}

Array upload(Queue& queue, const MatrixView& view, const Array& room) {
  const int64_t size = element_size(view.type()), rows = view.rows(), cols = view.cols();
  const Array values = room.shaped({{rows * cols}});
  if (goes_by_columns(view)) {
    for (int64_t col = 0; col < cols; ++col) {
      queue.upload(values.part(0, col * rows, rows),
                   static_cast<const std::byte*>(view.data()) + col * view.col_stride_bytes());
    }
    return room.shaped({{cols, rows}, {rows, 1}});
  }
  if (is_dense(view)) {
    queue.upload(values, view.data());
  } else {
    const int64_t step = std::clamp<int64_t>(kGatheredBytes / (cols * size), 1, rows);
    const Storage<std::byte> gathered(step * cols * size);
    for (int64_t first = 0; first < rows; first += step) {
      const int64_t count = std::min(step, rows - first);
      copy_without_gaps(row_range(view, first, count), gathered.data());
      queue.upload(values.part(0, first * cols, count * cols), gathered.data());
    }
  }
  return room.shaped({{cols}, {rows, cols}});
}

void convert(Target target, Array rows, const Array& to) {
  DeviceArray halfway;
  if (passes_through_float32(rows.type, to.type)) {
    halfway = {*target.queue, float32, rows.rows() * rows.cols()};
    convert(target, rows, halfway.matrix(rows.rows(), rows.cols()));
    rows = halfway.matrix(rows.rows(), rows.cols());
  }
  const std::string_view variant = conversion_variant(rows.type, to.type);
  if (variant.ends_with("float16")) rows.type = uint16;
  const DeviceArray no_index(*target.queue, int32, 1);
  Kernel<kernels::ConvertRows>(target, rows.type,
                               variant)({.rows = rows, .index = no_index.all(), .listed = 0, .values = to});
}

void bring(Target target, const MatrixView& view, const Array& to) {
  Queue& queue = *target.queue;
  if (queue.holds(view.data())) return convert(target, borrow(queue, view), to);
  if (view.type() == to.type && !goes_by_columns(view)) return void(upload(queue, view, to));
  const DeviceArray arriving(queue, view.type(), view.rows() * view.cols());
  convert(target, upload(queue, view, arriving.all()), to);
}

DeviceMatrix::DeviceMatrix(Target target, const MatrixView& view, ElementType type) {
  if (view.type() == type && is_dense(view) && target.queue->holds(view.data())) {
    rows = borrow(*target.queue, view);
    return;
  }
  copy = {*target.queue, type, view.rows() * view.cols()};
  rows = copy.matrix(view.rows(), view.cols());
  bring(target, view, rows);
}

Footprint DeviceMatrix::footprint(const Context& context, const MatrixView& view, ElementType type) {
  const bool on_device = context.on_device(view.data()), same = view.type() == type;
  const int64_t row = view.cols() * element_size(type);
  const int64_t arriving = on_device || (same && !goes_by_columns(view)) ? 0 : view.cols() * element_size(view.type());
  return {.kept = on_device && same && is_dense(view) ? 0 : row,
          .scratch = arriving + (passes_through_float32(view.type(), type) ? view.cols() * kBytes<float> : 0),
          .fixed = kBytes<int32_t>,
          .widest = std::max(row, on_device ? reach_bytes(view) : 0)};
}

DeviceArray lengths_of(Target target, const Array& rows) {
  DeviceArray lengths(*target.queue, float64, rows.rows());
  const DeviceArray first_unit(*target.queue, float64, rows.cols());
  Kernel<kernels::UnitRows>(target, rows.type)({rows, first_unit.matrix(1, rows.cols()), lengths.all()});
  return lengths;
}

void for_each_on_host(Context& context, const MatrixView& view, int64_t begin, int64_t end,
                      const std::function<void(const MatrixView&, int64_t)>& visit) {
  if (!context.on_device(view.data())) return visit(row_range(view, begin, end - begin), begin);
  const ElementType type = compute_type(view.type());
  const int64_t row_bytes = view.cols() * element_size(type);
  const int64_t step = ceil_div(std::min(kChunkBytes, device_room(context) / 16 + 1), row_bytes + reach_bytes(view));
  Storage<std::byte> room;
  for (; begin < end; begin += step) {
    context.poll();
    const MatrixView part = row_range(view, begin, std::min(step, end - begin));
    // Gaps stay behind, but 64-bit integers have to arrive as they are.
    const bool as_given = is_dense(part) || (is_integer(view.type()) && element_size(view.type()) == 8);
    Context holder(context, {});
    if (!as_given) {
      const DeviceMatrix dense(context.gpu(), part, type);
      context.gpu().queue->download(dense.rows, room.reserve(part.rows() * row_bytes));
    }
    visit(as_given ? holder.on_host(part) : dense_view(room.data(), type, part.rows(), part.cols()), begin);
  }
}

Dataset sample_from_device(Context& context, const Dataset& dataset, Storage<std::byte>& room) {
  constexpr int64_t kLeastRows = 5, kMostRows = 32;
  const MatrixView& all = dataset.raw.view();
  const int64_t count = std::min(std::clamp(all.rows() / 64, kLeastRows, kMostRows), all.rows()), cols = all.cols();
  const int64_t step =
      std::clamp<int64_t>(kMostReach / count / std::max<int64_t>(row_stride(all), 1), 1, all.rows() / count);
  const ElementType type = dataset.raw.type();
  const DeviceMatrix sample(
      context.gpu(), {all.data(), all.type(), count, cols, step * all.row_stride_bytes(), all.col_stride_bytes()},
      type);
  context.gpu().queue->download(sample.rows, room.reserve(count * cols * element_size(type)));
  return dataset.collapsed(context.target(), dense_view(room.data(), type, count, cols), nullptr);
}

}  // namespace nearkit::detail
