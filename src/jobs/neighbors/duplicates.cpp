// Groups of near-duplicates. The parts of a partition are separate jobs, which run side by side.
#include <numeric>

#include "data/checks.h"
#include "data/convert.h"
#include "data/memory.h"
#include "data/parts/chunk_runner.h"
#include "jobs/kmeans/many_fits.h"
#include "jobs/neighbors/row_groups.h"
#include "jobs/neighbors/within.h"
#include "runtime/host/resources.h"

namespace nearkit {
namespace detail {
namespace {

/// The rows, part after part, and rising within each.
struct Parts {
  /// Its lists, and the labels while they are sorted.
  static constexpr int64_t kRowBytes = kBytes<int64_t, int64_t>;

  Parts(const VectorView& partition, int64_t count) : rows(count) {
    std::iota(rows.begin(), rows.end(), 0);
    if (partition.size() > 0) {
      std::vector<int64_t> labels(count);
      convert_rows(partition.column(), 0, count, ElementType::int64, labels.data());
      std::ranges::stable_sort(rows, {}, [&](int64_t row) { return labels[row]; });
      for (int64_t i = 1; i < count; ++i) {
        if (labels[rows[i]] != labels[rows[i - 1]]) starts.push_back(i);
      }
    }
    starts.push_back(count);
    for (int64_t part = 0; part < size(); ++part) largest = std::max(largest, starts[part + 1] - starts[part]);
  }

  [[nodiscard]] int64_t size() const { return std::ssize(starts) - 1; }

  std::vector<int64_t> rows, starts{0};
  int64_t largest = 0;
};

/// With the result. Sorting the parts takes no more than the search for copies does later.
constexpr int64_t kRowBytes = Parts::kRowBytes + kCopySearchBytes + kBytes<int64_t>;

void check_options(const MatrixView& data, double radius, const DuplicateOptions& options) {
  check_center_metric(options.metric);
  check_search(data, options.metric, {std::nullopt, radius, {}});
  if (options.partition.size() == 0) return;
  check_size("partition", options.partition, data.rows());
  if (!is_integer(options.partition.column().type())) refuse("partition", "the values must be of an integer type");
}

std::vector<int64_t> find_groups(Context& context, const Dataset& data, double radius, const VectorView& partition) {
  context.require_memory(data.rows() * kRowBytes);
  context.cap_memory(promised_bytes(context, data.rows(), data.cols() * element_size(data.raw.view().type())));
  Parts parts(partition, data.rows());
  context.tune_for(shape_kind(parts.largest, data.cols(), parts.largest));
  std::vector<FitSize> sizes;
  std::vector<int64_t> starts;
  for (int64_t part = 0; part < parts.size(); ++part) {
    const int64_t rows = parts.starts[part + 1] - parts.starts[part];
    if (rows < 2) continue;
    sizes.push_back({rows, data.cols(), rows / 2, joining_bytes(data, rows, 1)});
    starts.push_back(parts.starts[part]);
  }
  context.require_memory(std::ssize(sizes) * kBytes<FitSize, int64_t, int64_t>);
  const int64_t room =
      room_for_fits(context, joining_bytes(data, std::min(parts.largest, kLeastHeldRows), context.workers()));
  RowGroups groups(data.rows());
  fit_many(context, "nearest", sizes, room, [&](int64_t i, Allowance allowance, int) {
    allowance.reports = sizes.size() == 1;
    Context inner(context, allowance);
    join_part(inner, data, std::span(parts.rows).subspan(starts[i], sizes[i].rows), radius,
              allowance.memory > 0 ? allowance.memory : room, groups);
  });
  return groups.take();
}

std::vector<int64_t> find_groups(Context& context, RowSource& source, double radius, const DuplicateOptions& options) {
  const MatrixView outline = outline_of(source);
  const int64_t count = outline.rows(), cols = outline.cols(), stride = outline.row_stride_bytes();
  const int64_t kept = count * (Parts::kRowBytes + kBytes<int64_t, int64_t>);
  context.require_memory(kept);
  const Parts parts(context.on_host(options.partition), count);
  std::vector<int64_t> groups(count), places(count);
  for (int64_t place = 0; place < count; ++place) places[parts.rows[place]] = place;

  // The gathered rows take up to half of the memory, or what the largest part needs. Reading and then searching them
  // take the rest.
  const int64_t row_bytes = stride + kRowBytes + kBytes<int64_t>;
  const int64_t room = context.memory_limit() > 0 ? context.memory_left() : available_memory(1) / 4 * 3;
  const int64_t most = std::clamp(room / 2 / row_bytes, parts.largest, count);
  context.require_memory(most * (stride + kBytes<int64_t>));
  const Storage<std::byte> gathered(most * stride);
  std::vector<int64_t> labels(most);
  const Allowance allowance{.threads = context.workers(), .memory = context.memory_left()};
  for (int64_t part = 0; part < parts.size();) {
    const int64_t first = parts.starts[part];
    for (; part < parts.size() && parts.starts[part + 1] - first <= most; ++part) {
      std::fill_n(&labels[parts.starts[part] - first], parts.starts[part + 1] - parts.starts[part], part);
    }
    const int64_t size = parts.starts[part] - first;
    context.report({"nearest", first, count});
    const std::vector<int64_t> found = within_limit(context.memory_limit(), [&] {
      Context reading(context, allowance), searching(context, allowance);
      ChunkRunner(reading, source, {.stage = "nearest", .chunk_bytes = 2 * kChunkBytes})
          .run([&](Context& inner, const MatrixView& chunk, int64_t begin) {
            // Only here does a bad value still have its own row.
            if (first == 0) named_dataset(inner, "data", chunk, options.metric);
            for (int64_t i = 0; i < chunk.rows(); ++i) {
              const int64_t at = places[begin + i] - first;
              if (at >= 0 && at < size) std::memcpy(&gathered[at * stride], row_range(chunk, i, 1).data(), stride);
            }
          });
      const MatrixView rows(gathered.data(), outline.type(), size, cols, stride, outline.col_stride_bytes());
      return find_groups(searching, named_dataset(searching, "data", rows, options.metric), radius,
                         VectorView(labels.data(), size));
    });
    for (int64_t i = 0; i < size; ++i) groups[parts.rows[first + i]] = parts.rows[first + found[i]];
  }
  return groups;
}

}  // namespace
}  // namespace detail

DuplicateResult duplicate_groups(const MatrixView& data, double radius, const DuplicateOptions& options) {
  using namespace detail;
  Context context(options.execution, "nearest");
  check_options(data, radius, options);
  const Dataset checked = named_dataset(context, "data", data, options.metric);
  return context.finish(
      DuplicateResult{find_groups(context, checked, radius, context.on_host(options.partition)), {}, {}});
}

DuplicateResult duplicate_groups(RowSource& data, double radius, const DuplicateOptions& options) {
  using namespace detail;
  Context context(options.execution, "nearest");
  check_outline("data", outline_of(data));
  check_options(outline_of(data), radius, options);
  return context.finish(DuplicateResult{find_groups(context, data, radius, options), {}, {}});
}

}  // namespace nearkit
