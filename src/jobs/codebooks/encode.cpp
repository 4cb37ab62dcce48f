// A block of rows is read and checked once, and stays in cache while each of its slices meets its codebook.
#include <deque>

#include "data/checks.h"
#include "data/convert.h"
#include "data/memory.h"
#include "jobs/codebooks/slices.h"
#include "jobs/prepared/packed_centers.h"
#include "jobs/prepared/workspace.h"
#include "nearkit/codebooks.h"
#include "search/pairs/labeler.h"

namespace nearkit {
namespace detail {
namespace {

constexpr int64_t kBlockBytes = 384 << 10, kMostBlockRows = 512;

struct Scratch {
  RowScratch block, slice;
  NarrowPacking::Scratch narrow;
  WidePacking::Scratch wide;
  std::array<int32_t, kMostBlockRows> labels;
};

/// One slice's centers, packed for a screen.
class Codebook {
 public:
  /// Takes dense float64 centers, which must outlive this.
  Codebook(Context& context, const MatrixView& centers, Scratch& scratch)
      : target_(context.target()), centers_(valid_dataset(context, centers)) {
    if (centers.cols() <= kNarrowCols) {
      narrow_.emplace(target_, centers_);
    } else {
      wide_.emplace(context, centers_, scratch.wide);
    }
  }

  /// Takes rows that the kernels read in place, and leaves their labels in the scratch.
  void label(const Dataset& rows, Scratch& scratch) const {
    if (narrow_) {
      const Array tile = rows.raw.read(0, rows.rows(), scratch.slice);
      return narrow_->label(rows.raw, tile, rows.range.largest, scratch.labels.data(), scratch.narrow);
    }
    for (int64_t first = 0; first < rows.rows(); first += wide_->block_rows()) {
      const Dataset some = rows.part(target_, first, std::min<int64_t>(wide_->block_rows(), rows.rows() - first));
      wide_->label(some, some.raw.read(0, some.rows(), scratch.slice), &scratch.labels[first], scratch.wide);
    }
  }

 private:
  Target target_;
  Dataset centers_;
  std::optional<NarrowPacking> narrow_;
  std::optional<WidePacking> wide_;
};

/// The centers of each slice. Throws unless their shape suits the data and the codes.
int64_t count_centers(const MatrixView& centers, int64_t subspaces, int64_t width, int code_bits) {
  check_shape("centers", centers);
  if (centers.cols() != width) {
    refuse("centers", "there are ", centers.cols(), " columns, but a slice of the data has ", width);
  }
  if (centers.rows() % subspaces != 0) {
    refuse("centers", centers.rows(), " rows cannot be shared equally among ", subspaces, " subspaces");
  }
  const int64_t k = centers.rows() / subspaces;
  if (k > 1 << code_bits)
    refuse("centers", "a subspace has ", k, ", which codes of ", code_bits, " bits cannot tell apart");
  return k;
}

/// One slice after another of a block of rows is labelled, and one kernel then turns all their labels into codes.
/// `codes` is the caller's memory, as an array of the host.
void encode_on_device(Context& context, const MatrixView& given, const Matrix<double>& centers, const Array& codes) {
  const MatrixView data = reachable(context, given);
  const int64_t subspaces = codes.cols(), k = centers.rows / subspaces, width = centers.cols;
  const Range range = check_where_they_lie(context, "data", Rows(data).on(context.target()), square_limit(width));
  const int64_t row_bytes = subspaces * (kBytes<int32_t> + element_size(codes.type));
  const int64_t step = std::min(std::min(device_room(context) / 4, kMaxArrayBytes) / row_bytes + 1, data.rows());
  Queue& queue = *context.gpu().queue;
  for (int64_t begin = 0; begin < data.rows(); begin += step) {
    const int64_t count = std::min(step, data.rows() - begin);
    const DeviceArray labels(queue, ElementType::int32, subspaces * count);
    for (int64_t slice = 0; slice < subspaces; ++slice) {
      context.report({"encode", begin + slice * count / subspaces, data.rows()});
      Dataset rows = unchecked_dataset(context, slice_of(row_range(data, begin, count), slice, width), Metric::l2);
      rows.include(range);
      DeviceDataset device(context, rows, k, Methods::from_environment(),
                           labelling_footprint(rows, k) + Footprint{.fixed = step * row_bytes});
      label_chunks(device, admit_centers(context, "centers", row_range(centers, slice * k, k), rows),
                   [&](const Block& chunk, const DeviceArray& found, const Array&) {
                     queue.copy(found.first(chunk.size), labels.part(slice * count + chunk.begin, chunk.size));
                   });
    }
    const DeviceArray narrow(queue, codes.type, subspaces * count);
    convert(context.gpu(), labels.view({{subspaces, count}, {count, 1}}), narrow.matrix(count, subspaces));
    queue.deliver(narrow.all(), const_cast<void*>(codes.part(1, begin, count).data));
  }
}

template <class Code>
EncodeResult encode_as(const MatrixView& data, const MatrixView& centers, int64_t subspaces, std::span<Code> codes,
                       const Execution& execution) {
  Context outer(execution, "encode");
  check_shape("data", data);
  const int64_t width = slice_width(data.cols(), subspaces),
                k = count_centers(centers, subspaces, width, 8 * sizeof(Code));
  check_room("codes", codes.size(), data.rows() * subspaces);
  outer.tune_for(shape_kind(data.rows(), width, k));
  const ElementType type = std::max(compute_type(data.type()), ElementType::float32);
  const int64_t row_bytes = data.cols() * element_size(type);
  const auto block_rows = static_cast<int>(std::clamp<int64_t>(kBlockBytes / row_bytes / 32 * 32, 32, kMostBlockRows));
  const int64_t busy = std::min<int64_t>(outer.workers(), ceil_div(data.rows(), block_rows));
  outer.require_memory(center_bytes(kLabelingCopies, centers.rows(), width) +
                       busy * std::min<int64_t>(block_rows, data.rows()) * row_bytes +
                       scratch_bytes(busy, data.rows(), width));
  Context context(outer, {.threads = outer.workers(), .host_only = true, .reports = true});

  const MatrixView given = context.on_host(centers);
  plain_dataset(context, "centers", given, Metric::l2);
  const Matrix<double> values = in_float64(given);
  if (outer.on_gpu()) {
    encode_on_device(outer, data, values, Array::matrix(codes.data(), data.rows(), subspaces));
    return outer.finish(EncodeResult{});
  }

  PerWorker<Scratch> scratch(context);
  std::deque<Codebook> books;
  for (int64_t slice = 0; slice < subspaces; ++slice)
    books.emplace_back(context, row_range(values, slice * k, k), scratch[0]);

  const Rows rows = Rows(data, type).on(context.target());
  context.for_blocks(data.rows(), block_rows, [&](const Block& block, int worker) {
    if (worker == 0) context.report({"encode", block.begin, data.rows()});
    Scratch& own = scratch[worker];
    const Array tile = rows.read(block.begin, block.size, own.block);
    const MatrixView view(tile.data, type, block.size, data.cols(), tile.dims[1].stride * element_size(type),
                          element_size(type));
    const Range range = range_of(context.target(), tile);
    if (range.largest >= 0x1p53) {
      check_integers("data", data, block.begin, block.size);
      check_magnitudes("data", data, block.begin, block.size, square_limit(width));
    }
    const Weights none(context, {}, block.size);
    for (int64_t slice = 0; slice < subspaces; ++slice) {
      const Rows part(slice_of(view, slice, width));
      books[slice].label({Metric::l2, part, part, none, range, range.largest, block.size, nullptr}, own);
      for (int i = 0; i < block.size; ++i)
        codes[(block.begin + i) * subspaces + slice] = static_cast<Code>(own.labels[i]);
    }
  });
  return outer.finish(EncodeResult{});
}

}  // namespace
}  // namespace detail

EncodeResult encode(const MatrixView& data, const MatrixView& centers, int64_t subspaces, std::span<uint8_t> codes,
                    const EncodeOptions& options) {
  return detail::encode_as(data, centers, subspaces, codes, options.execution);
}

EncodeResult encode(const MatrixView& data, const MatrixView& centers, int64_t subspaces, std::span<uint16_t> codes,
                    const EncodeOptions& options) {
  return detail::encode_as(data, centers, subspaces, codes, options.execution);
}

}  // namespace nearkit
