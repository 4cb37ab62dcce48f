#include "device/device_labeler.h"

#include <bit>

#include "data/convert.h"
#include "kernels/lists.h"
#include "search/labeler.h"

namespace nearkit::detail {
namespace {

/// A screen that leaves more than one row in this many to the host gives way to the tightest.
constexpr int64_t kRowsPerDoubt = 32;

/// The host gathers about this many bytes of doubtful rows at a time.
constexpr int64_t kSettleBytes = 1 << 20;

ScreenKind cheapest_screen(int64_t cols, const Methods& methods) {
  if (!methods.screen) return cols <= kNarrowCols ? ScreenKind::products : ScreenKind::floats;
  return *methods.screen == ScreenKind::bytes ? ScreenKind::floats : *methods.screen;
}

/// The labels of the rows begin + picks[i], by the host's own search.
std::vector<int32_t> settle(Context& context, const Dataset& dataset, const Matrix<double>& centers, int64_t begin,
                            Picks picks) {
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
    Ladder ladder(context, doubtful, Methods::plain(), centers.rows, false);
    Labeler labeler(context, doubtful, ladder, Methods::plain(), centers, false);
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
      cheapest_(cheapest_screen(dataset.cols(), methods)),
      tightest_(methods.screen ? cheapest_ : ScreenKind::differences),
      kind_(cheapest_) {}

void DeviceLabeler::use(ScreenKind kind) {
  kind_ = kind;
  if (dataset_.metric != Metric::cosine) return screen_.set_centers(*centers_, kind);
  screen_.set_centers(unit_centers(chunks_.context().target(), *centers_), kind);
}

void DeviceLabeler::set_centers(const Matrix<double>& centers) {
  centers_ = &centers;
  // As in Ladder, the cheaper screen gets new chances, ever more rarely.
  use(std::has_single_bit(++passes_) ? cheapest_ : kind_);
}

const DeviceArray& DeviceLabeler::label(const Block& chunk) {
  for (;; use(tightest_)) {
    const DeviceScreen::Found& found = screen_.nearest(chunk);
    const Array doubtful = lists_.find(found.second.first(chunk.size), found.upper.first(chunk.size));
    if (kind_ != tightest_ && doubtful.cols() > chunk.size / kRowsPerDoubt + 16) continue;
    if (doubtful.cols() > 0) {
      Kernel(table::scatter, chunks_.target(), ElementType::int32)(
          doubtful, settle(chunks_.context(), dataset_, *centers_, chunk.begin, lists_.download_found()),
          int32_t{chunk.size}, found.position.first(chunk.size));
    }
    return found.position;
  }
}

}  // namespace nearkit::detail
