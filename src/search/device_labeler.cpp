#include "search/device_labeler.h"

#include "data/convert.h"
#include "search/labeler.h"

namespace nearkit::detail {
namespace {

/// So few doubts cost less than encoding the rows for another screen.
constexpr int64_t kFewDoubts = 16;

/// The host gathers about this many bytes of doubtful rows at a time.
constexpr int64_t kSettleBytes = 1 << 20;

std::vector<ScreenKind> suitable_screens(int64_t cols, const Methods& methods) {
  if (methods.screen) return {*methods.screen == ScreenKind::bytes ? ScreenKind::floats : *methods.screen};
  return {cols <= kNarrowCols ? ScreenKind::products : ScreenKind::floats, ScreenKind::differences};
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

DeviceLabeler::DeviceLabeler(const Chunks& chunks, const Dataset& dataset, DeviceRows& points, DeviceLists& lists,
                             const Methods& methods)
    : chunks_(chunks),
      dataset_(dataset),
      lists_(lists),
      screen_(chunks, dataset, points, lists),
      choice_(chunks.target(), dataset, suitable_screens(dataset.cols(), methods), true) {}

void DeviceLabeler::pack_centers() {
  const ScreenKind kind = choice_.current();
  if (dataset_.metric != Metric::cosine) return screen_.set_centers(*centers_, kind);
  screen_.set_centers(unit_centers(chunks_.context().target(), *centers_), kind);
}

void DeviceLabeler::set_centers(const Matrix<double>& centers) {
  centers_ = &centers;
  choice_.begin_pass();
  pack_centers();
}

const DeviceArray& DeviceLabeler::label(const Block& chunk) {
  for (;; choice_.tighten(), pack_centers()) {
    const DeviceScreen::Found& found = screen_.nearest(chunk);
    const Array doubtful = lists_.find(found.second.first(chunk.size), found.upper.first(chunk.size));
    if (!choice_.pays({.scanned = chunk.size, .confirmed = doubtful.cols() - kFewDoubts}, 1)) continue;
    if (doubtful.cols() > 0) {
      const std::vector<int32_t> labels =
          settle(chunks_.context(), dataset_, *centers_, chunk.begin, lists_.download_found());
      Kernel<kernels::Scatter>(chunks_.target(), ElementType::int32)(
          {doubtful, Array(labels), int32_t{chunk.size}, found.position.first(chunk.size)});
    }
    return found.position;
  }
}

}  // namespace nearkit::detail
