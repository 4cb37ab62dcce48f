#include "data/parts/device_rows.h"

#include "data/checks.h"
#include "data/convert.h"

namespace nearkit::detail {
namespace {

bool needs_converting(const Context& context, const Rows& rows) {
  const MatrixView& view = rows.view();
  return view.type() != rows.type() || (context.on_device(view.data()) ? !is_dense(view) : goes_by_columns(view));
}

/// value_range has two numbers for each of its threads, of which there is one for 64 values, and 256 more.
Footprint range_footprint(int64_t cols) {
  constexpr int64_t kThreadBytes = kBytes<int64_t, int64_t>;
  return {.scratch = ceil_div(cols * kThreadBytes, 64), .fixed = 260 * kThreadBytes};
}

/// A length over itself is finite unless it is 0.
bool has_zero_row(Target target, const Array& rows) {
  const int64_t count = rows.rows();
  const DeviceArray ones(*target.queue, ElementType::float64, count), again(*target.queue, ElementType::float64, count);
  const Kernel<kernels::UnitRows> divide(target, ElementType::float64);
  divide({lengths_of(target, rows).matrix(count, 1), ones.matrix(count, 1), again.all()});
  return std::isinf(range_of(target, ones.all()).largest);
}

/// As DeviceRows::measure, for rows that lie on the device.
Range measure_in_place(Context& context, const Rows& rows, bool directions, const DeviceRows::Check& check) {
  const Footprint lengths{.scratch = 2 * kBytes<double>, .fixed = rows.cols() * kBytes<double>};
  const Chunks chunks(context, rows.count(), DeviceRows::footprint(context, rows, false) + lengths, true);
  return DeviceRows(chunks, rows, false).measure(directions, check);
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
  const int64_t units = unit ? rows.cols() * kBytes<double> : 0;
  // Uploads have a second room, and unit vectors their lengths.
  const int64_t second = context.on_device(view.data()) ? 0 : rows.cols() * element_size(view.type());
  const Footprint own{.kept = units, .scratch = second + kBytes<double>, .widest = units};
  return DeviceMatrix::footprint(context, view, rows.type()) + own + range_footprint(rows.cols());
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

Range DeviceRows::measure(bool directions, const Check& check) {
  const MatrixView& view = rows_.view();
  const std::optional<Range> of_type = range_of_type(view.type());
  if (of_type && !directions) return *of_type;
  const double limit = is_integer(view.type()) ? 0x1p53 : square_limit(cols());
  const auto check_part = [&](const MatrixView& part, int64_t first) {
    counting_rows_from(first, [&] { check(part); });
  };
  Range all;
  chunks_.for_each([&](const Block& chunk) {
    const Range given = of_type ? *of_type : range_of(chunks_.target(), raw(chunk));
    const Range range = unit_ ? range_of(chunks_.target(), points(chunk)) : given;
    bool doubtful = given.largest >= limit || (directions && given.finest < std::ilogb(kLeastLength));
    // The unit vector of a zero row is not finite.
    if (directions && !doubtful)
      doubtful = unit_ ? std::isinf(range.largest) : has_zero_row(chunks_.target(), raw(chunk));
    if (doubtful) for_each_on_host(chunks_.context(), view, chunk.begin, chunk.begin + chunk.size, check_part);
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

Range check_where_they_lie(Context& context, std::string_view name, const Rows& rows, double limit) {
  if (!context.on_device(rows.view().data())) return check_values(context, name, rows, limit);
  return measure_in_place(context, rows, false,
                          [&](const MatrixView& part) { check_values(context, name, Rows(part), limit); });
}

Dataset dataset_in_place(Context& context, std::string_view name, const MatrixView& data, Metric metric) {
  check_shape(name, data);
  if (!context.on_device(data.data()) || !suits_kernels(data)) return named_dataset(context, name, data, metric);
  check_metric(metric);
  Dataset dataset = unchecked_dataset(context, data, metric);
  const auto check = [&](const MatrixView& part) { named_dataset(context, name, part, metric); };
  dataset.include(measure_in_place(context, dataset.raw, metric == Metric::cosine, check));
  return dataset;
}

}  // namespace nearkit::detail
