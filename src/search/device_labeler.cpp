#include "search/device_labeler.h"

#include "data/convert.h"
#include "search/labeler.h"

namespace nearkit::detail {
namespace {

/// So few doubts cost less than encoding the rows for another screen.
constexpr int64_t kFewDoubts = 16;

/// The host gathers about this many bytes of doubtful rows at a time.
constexpr int64_t kSettleBytes = 1 << 20;

/// For one pass, encoding the rows in bytes pays only with so many centers.
constexpr int64_t kManyCenters = 256;

/// Narrow rows have no room for the padding of the wide screens.
std::vector<ScreenKind> suitable_screens(int64_t cols, const Methods& methods) {
  const ScreenKind first = cols <= kNarrowCols ? ScreenKind::products : ScreenKind::floats;
  if (!methods.screen) return {first, ScreenKind::differences};
  return {methods.screen == ScreenKind::bytes || methods.screen == ScreenKind::floats ? first : *methods.screen};
}

std::vector<ScreenKind> front_screens(const Methods& methods, bool bytes) {
  if (!bytes) return {ScreenKind::floats};
  return methods.screen ? std::vector{ScreenKind::bytes} : std::vector{ScreenKind::bytes, ScreenKind::floats};
}

/// The labels of the rows begin + picks[i], by the host's own search.
std::vector<int32_t> settle(Context& context, const Dataset& dataset, const Matrix<double>& centers, int64_t begin,
                            Indices picks) {
  const ElementType type = dataset.raw.type();
  const int64_t cols = dataset.cols(), size = element_size(type);
  const int64_t batch = std::clamp<int64_t>(kSettleBytes / (cols * size + 4), 1, std::ssize(picks));
  const Storage<std::byte> rows(batch * cols * size);
  std::vector<int32_t> labels(picks.size());
  for (int64_t first = 0; first < std::ssize(picks); first += batch) {
    const int64_t count = std::min(batch, std::ssize(picks) - first);
    convert_rows(dataset.raw.view(), begin, picks.subspan(first, count), type, rows.data());
    const Dataset doubtful =
        dataset.collapsed(context.target(), MatrixView(rows.data(), type, count, cols, cols * size, size), nullptr);
    Cascade cascade(context, doubtful, Methods::plain(), centers.rows, false);
    Labeler labeler(context, doubtful, cascade, Methods::plain(), centers, false);
    labeler.relabel(centers, {});
    std::copy_n(labeler.labels(), count, &labels[first]);
  }
  return labels;
}

}  // namespace

bool device_takes_bytes(int64_t cols, int64_t k, const Methods& methods, bool reused) {
  if (cols <= kNarrowCols || cols > kMaxByteCols) return false;
  return methods.screen ? methods.screen == ScreenKind::bytes : methods.bytes.value_or(reused || k >= kManyCenters);
}

DeviceLabeler::DeviceLabeler(const Chunks& chunks, const Dataset& dataset, DeviceScreen& screen,
                             const DeviceLists& lists, const Methods& methods, bool bytes)
    : chunks_(chunks),
      dataset_(dataset),
      screen_(screen),
      lists_(lists),
      choice_(chunks.target(), dataset, suitable_screens(dataset.cols(), methods), true),
      front_(chunks.target(), dataset, front_screens(methods, bytes), true),
      whole_(chunks),
      settled_(chunks.scratch(ElementType::int32)) {
  if (bytes) rescreened_.emplace(chunks);
}

Footprint DeviceLabeler::footprint(bool bytes) {
  const Footprint stage = DeviceScreen::Found::kFootprint + FoundRows::kFootprint, settled{.scratch = kBytes<int32_t>};
  return stage + (bytes ? stage : Footprint{}) + settled;
}

bool DeviceLabeler::in_bytes() const {
  return front_.current() == ScreenKind::bytes && choice_.current() == ScreenKind::floats;
}

void DeviceLabeler::pack_centers() {
  const bool cosine = dataset_.metric == Metric::cosine;
  const Matrix<double> units = cosine ? unit_centers(chunks_.context().target(), *centers_) : Matrix<double>{};
  screen_.set_centers(cosine ? units : *centers_, choice_.current());
  if (in_bytes()) screen_.set_centers(cosine ? units : *centers_, ScreenKind::bytes);
}

void DeviceLabeler::set_centers(const Matrix<double>& centers) {
  centers_ = &centers;
  choice_.begin_pass();
  front_.begin_pass();
  pack_centers();
}

/// Returns the rows of the list that are still in doubt.
Array DeviceLabeler::screen(const Block& chunk, ScreenKind kind, const Array& list, Stage& stage) {
  screen_.nearest(chunk, kind, list, stage.found);
  return stage.doubts.find(list, stage.found.second.first(chunk.size), stage.found.upper.first(chunk.size));
}

void DeviceLabeler::set_labels(const Block& chunk, const Array& list, const Array& labels) const {
  Kernel<kernels::Scatter>(chunks_.target(), ElementType::int32)(
      {list, labels, int32_t{chunk.size}, whole_.found.position.first(chunk.size)});
}

const DeviceArray& DeviceLabeler::label(const Block& chunk) {
  for (;; choice_.tighten(), pack_centers()) {
    const bool bytes = in_bytes();
    const Array doubtful =
        screen(chunk, bytes ? ScreenKind::bytes : choice_.current(), lists_.all_rows(chunk.size), whole_);
    if (bytes) {
      screen(chunk, ScreenKind::floats, doubtful, *rescreened_);
      set_labels(chunk, doubtful, rescreened_->found.position.first(chunk.size));
    }

    const FoundRows& doubts = (bytes ? *rescreened_ : whole_).doubts;
    auto [count, tested, rows] = doubts.summary(expected_doubts_);
    if (bytes && !front_.pays({.scanned = chunk.size, .confirmed = tested - kFewDoubts}, 1)) front_.tighten();
    if (!choice_.pays({.scanned = chunk.size, .confirmed = count - kFewDoubts}, 1)) continue;
    expected_doubts_ = kLeastExpected + 4 * count;
    if (count > std::ssize(rows)) rows = doubts.download(count);
    if (count > 0) {
      const std::vector<int32_t> labels = settle(chunks_.context(), dataset_, *centers_, chunk.begin, rows);
      settled_.upload(labels.data(), count);
      set_labels(chunk, doubts.first(count), settled_.first(count));
    }
    return whole_.found.position;
  }
}

}  // namespace nearkit::detail
