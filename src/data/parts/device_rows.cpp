#include "data/parts/device_rows.h"

#include "data/checks.h"
#include "data/convert.h"

namespace nearkit::detail {
namespace {

bool needs_converting(const Context& context, const Rows& rows) {
  const MatrixView& view = rows.view();
  return view.type() != rows.type() || (context.on_device(view.data()) ? !is_dense(view) : goes_by_columns(view));
}

}  // namespace

DeviceRows::DeviceRows(const Chunks& chunks, const Rows& rows, bool unit, Stream* stream, const Stack* stack)
    : chunks_(chunks),
      rows_(rows),
      unit_(unit),
      on_device_(chunks.context().on_device(rows.view().data())),
      converted_(needs_converting(chunks.context(), rows)),
      stream_(stream),
      stack_(stack),
      arriving_(chunks, rows.view().type(), cols(), ChunkedArray::Kind::in_transit),
      raw_(chunks, rows.type(), cols(), converted_ ? ChunkedArray::Kind::computed : ChunkedArray::Kind::uploaded),
      units_(chunks, ElementType::float64, cols()) {}

Footprint DeviceRows::footprint(const Context& context, const Rows& rows, bool unit) {
  const MatrixView& view = rows.view();
  const bool on_device = context.on_device(view.data()), converted = needs_converting(context, rows);
  const int64_t raw = rows.cols() * element_size(rows.type()), given = rows.cols() * element_size(view.type());
  const int64_t units = unit ? rows.cols() * kBytes<double> : 0, arriving = converted ? 2 * given : raw;
  return Footprint{.kept = (on_device && !converted ? 0 : raw) + units,
                   .scratch = (on_device ? 0 : arriving) + halfway_bytes(view, rows.type()) + kBytes<double>,
                   .widest = std::max({raw, units, on_device ? reach_bytes(view) : 0})} +
         range_footprint(rows.cols());
}

Array DeviceRows::arrive(const Block& chunk, const DeviceArray& room) const {
  if (stack_ != nullptr) {
    stack_->write(chunks_.target(), room);
    return room.matrix(chunk.size, cols());
  }
  if (stream_ == nullptr) return upload(chunks_.queue(), row_range(rows_.view(), chunk.begin, chunk.size), room.all());
  stream_->for_each(chunk.begin, chunk.begin + chunk.size, [&](const MatrixView& part, int64_t begin) {
    chunks_.context().poll();
    room.upload(part.data(), part.rows() * cols(), (begin - chunk.begin) * cols());
  });
  return room.matrix(chunk.size, cols());
}

Array DeviceRows::raw(const Block& chunk) {
  const auto in_place = [&] { return borrow(chunks_.queue(), row_range(rows_.view(), chunk.begin, chunk.size)); };
  if (on_device_ && !converted_) return in_place();
  const auto fill = [&](const DeviceArray& to) {
    if (!converted_) return void(arrive(chunk, to));
    convert(chunks_.target(), on_device_ ? in_place() : arrive(chunk, arriving_.load(chunk, [](const DeviceArray&) {})),
            to.matrix(chunk.size, cols()));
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
    const Range given = of_type ? *of_type : range_of(chunks_.target(), raw(chunk));
    const Range range = unit_ ? range_of(chunks_.target(), points(chunk)) : given;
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
