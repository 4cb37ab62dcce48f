#include "data/device_rows.h"

#include "data/checks.h"
#include "data/convert.h"

namespace nearkit::detail {
namespace {

/// What the host gathers for one upload, where the values do not lie one after another.
constexpr int64_t kGatheredBytes = 128 << 10;

/// Long columns go up one by one, and the device turns them into rows.
bool goes_by_columns(const Rows& rows) {
  const int64_t size = element_size(rows.view().type());
  return rows.column_major() && rows.view().row_stride_bytes() == size && rows.count() * size >= kGatheredBytes;
}

bool needs_converting(const Rows& rows) { return rows.view().type() != rows.type() || goes_by_columns(rows); }

void upload_gathered(const MatrixView& view, const DeviceArray& to) {
  const int64_t size = element_size(view.type()), cols = view.cols();
  const int64_t step = std::clamp<int64_t>(kGatheredBytes / (cols * size), 1, view.rows());
  const Storage<std::byte> gathered(step * cols * size);
  for (int64_t first = 0; first < view.rows(); first += step) {
    const int64_t count = std::min(step, view.rows() - first);
    copy_without_gaps(row_range(view, first, count), gathered.data());
    to.upload(gathered.data(), count * cols, first * cols);
  }
}

/// Rows that have no gaps, as one long row.
Array flat(Array rows) {
  rows.dims = {{{rows.span()}, {1}}};
  return rows;
}

}  // namespace

DeviceRows::DeviceRows(const Chunks& chunks, const Rows& rows, bool unit, Stream* stream)
    : chunks_(chunks),
      rows_(rows),
      unit_(unit),
      stream_(stream),
      arriving_(chunks, rows.view().type(), cols(), ChunkedArray::Kind::in_transit),
      raw_(chunks, rows.type(), cols(),
           needs_converting(rows) ? ChunkedArray::Kind::computed : ChunkedArray::Kind::uploaded),
      units_(chunks, ElementType::float64, cols()) {}

Footprint DeviceRows::footprint(const Rows& rows, bool unit) {
  const int64_t raw = rows.cols() * element_size(rows.type()), given = rows.cols() * element_size(rows.view().type());
  const int64_t units = unit ? rows.cols() * kBytes<double> : 0;
  // value_range has two numbers for each of its threads, of which there is one for 64 values, and 256 more.
  constexpr int64_t kThreadBytes = kBytes<int64_t, int64_t>;
  return {
      .kept = raw + units,
      .scratch = (needs_converting(rows) ? 2 * given : raw) + kBytes<double> + ceil_div(rows.cols() * kThreadBytes, 64),
      .fixed = 260 * kThreadBytes,
      .widest = std::max(raw, units)};
}

Array DeviceRows::upload(const Block& chunk, const DeviceArray& to) const {
  if (stream_ != nullptr) {
    stream_->for_each(chunk.begin, chunk.begin + chunk.size, [&](const MatrixView& part, int64_t begin) {
      chunks_.context().poll();
      to.upload(part.data(), part.rows() * cols(), (begin - chunk.begin) * cols());
    });
    return to.matrix(chunk.size, cols());
  }
  const MatrixView view = row_range(rows_.view(), chunk.begin, chunk.size);
  const int64_t size = element_size(view.type());
  if (goes_by_columns(rows_)) {
    for (int64_t col = 0; col < cols(); ++col) {
      to.upload(static_cast<const std::byte*>(view.data()) + col * view.col_stride_bytes(), chunk.size,
                col * chunk.size);
    }
    return to.view({{cols(), chunk.size}, {chunk.size, 1}});
  }
  const bool dense = (view.col_stride_bytes() == size || cols() == 1) && view.row_stride_bytes() == cols() * size;
  dense ? to.upload(view.data(), chunk.size * cols()) : upload_gathered(view, to);
  return to.matrix(chunk.size, cols());
}

Array DeviceRows::raw(const Block& chunk) {
  const auto fill = [&](const DeviceArray& to) {
    if (!needs_converting(rows_)) return void(upload(chunk, to));
    Array given = upload(chunk, arriving_.load(chunk, [](const DeviceArray&) {}));
    const std::string_view variant = given.type == ElementType::float16                            ? "float16"
                                     : given.type == ElementType::bfloat16                         ? "bfloat16"
                                     : given.type == ElementType::uint8 && given.type != to.type() ? "widened"
                                                                                                   : "";
    if (variant.ends_with("float16")) given.type = ElementType::uint16;
    Kernel<kernels::ConvertRows>(chunks_.target(), given.type, variant)(
        {.rows = given, .index = chunks_.all_rows(chunk), .listed = 0, .values = to.matrix(chunk.size, cols())});
  };
  return raw_.load(chunk, fill).matrix(chunk.size, cols());
}

Array DeviceRows::points(const Block& chunk) {
  if (!unit_) return raw(chunk);
  const auto fill = [&](const DeviceArray& to) {
    const DeviceArray lengths = chunks_.scratch(ElementType::float64);
    Kernel<kernels::UnitRows>(chunks_.target(),
                              rows_.type())({raw(chunk), to.matrix(chunk.size, cols()), lengths.first(chunk.size)});
  };
  return units_.load(chunk, fill).matrix(chunk.size, cols());
}

Range DeviceRows::measure(const std::function<void(const Block&)>& suspect) {
  const std::optional<Range> of_type = range_of_type(rows_.view().type());
  if (of_type && !unit_) return *of_type;
  const double limit = is_integer(rows_.view().type()) ? 0x1p53 : square_limit(cols());
  Range all;
  chunks_.for_each([&](const Block& chunk) {
    const Range given = of_type ? *of_type : range_of(chunks_.target(), flat(raw(chunk)));
    const Range range = unit_ ? range_of(chunks_.target(), flat(points(chunk))) : given;
    // The unit vector of a zero row is not finite.
    const bool short_row = unit_ && (std::isinf(range.largest) || given.finest < std::ilogb(kLeastLength));
    if (given.largest >= limit || short_row) suspect(chunk);
    all.include(range);
  });
  return all;
}

Array DeviceWeights::load(const Block& chunk) {
  if (values_.empty() && !given()) chunks_.fill(values_.emplace_back(chunks_.scratch(ElementType::float64)).all(), 1);
  if (values_.empty()) {
    values_ = chunks_.state(ElementType::float64);
    Storage<double> scratch;
    chunks_.for_each([&](const Block& each) {
      for (int64_t first = 0; first < each.size; first += kMaxBlockRows) {
        const int64_t count = std::min<int64_t>(kMaxBlockRows, each.size - first);
        values_[each.index].upload(weights_.gather(each.begin + first, all_rows(count), scratch).data(), count, first);
      }
    });
  }
  return values_[given() ? chunk.index : 0].first(chunk.size);
}

}  // namespace nearkit::detail
