#include "jobs/neighbors/device/device_sweep.h"

#include <bit>
#include <limits>

#include "kernels/lists.h"
#include "search/pairs/screen.h"

namespace nearkit::detail {
namespace {

using enum ElementType;

constexpr double kLargestKey = std::numeric_limits<double>::max();

/// Many queries read a range again and again, so it has to stay in the device's cache.
constexpr int64_t kRangeBytes = 16 << 20, kFewQueries = 256, kMostRangeRows = 1 << 20;

/// The room in a list for each pair that should be in it, since 8 bits also mark some that are a little further.
constexpr int64_t kMarksPerNeighbor = 8;

/// The room for a query's pairs within a radius.
constexpr int64_t kRadiusPairs = 128;

/// Under dot, the queries' coordinates stay below this power of two, which makes them about as long as the norm that
/// stands for the base's.
constexpr int kQueryTop = 35;

/// How the base is gone through. For the k nearest, each range makes the rows that were seen `growth` times as many, so
/// that all have about as many pairs. Few queries take longer steps, since they pay mostly for launches.
struct Ranges {
  int64_t k, growth, first, longest;

  Ranges(const SearchInput& input, int64_t neighbors, int64_t part_rows)
      : k(neighbors), growth(std::clamp<int64_t>(50'000 / (input.queries.rows() * (k + 1)), 4, 16)) {
    const int64_t in_cache =
        round_up(kRangeBytes / round_up(input.base.cols(), kernels::kSlabCols), CenterRun::kMultiple);
    longest = std::min(part_rows, input.queries.rows() <= kFewQueries ? kMostRangeRows : in_cache);
    first = k == 0 ? longest : std::min(longest, round_up(k + 1, CenterRun::kMultiple));
  }

  [[nodiscard]] int64_t after(int64_t seen) const { return seen == 0 ? first : std::min(longest, (growth - 1) * seen); }

  /// The room for one query's pairs with the next `count` rows.
  [[nodiscard]] int64_t pairs(int64_t seen, int64_t count) const {
    return std::min(count, k == 0 ? kRadiusPairs : seen == 0 ? count : kMarksPerNeighbor * (k + 1) * count / seen + 8);
  }
};

class DeviceSweep {
 public:
  /// Is shown a window of pairs with their distances, and the number of its first entry.
  using Take = std::function<void(const kernels::FoundPairs& pairs, int64_t first)>;

  /// k is 0 for a radius. The job needs `job`, and `pair_bytes` for each pair of a window.
  DeviceSweep(Context& context, const SearchInput& input, KeptBase* kept, int64_t k, const Methods& methods,
              const Footprint& job, int64_t pair_bytes)
      : input_(input),
        metric_(input.base.metric()),
        sign_(metric_ == Metric::dot ? -1 : 1),
        query_rows_(input.queries.raw.view(), float64),
        kept_(usable(context, kept, methods)),
        plan_(is_prepared() ? kept_->plan() : own_plan(context, kept_, methods)),
        ranges_(input, k, plan_.part_rows),
        shape_(list_shape(context, pair_bytes)),
        chunks(context, input.queries.rows(), job + footprint(context), true),
        list(chunks, ranges_.longest, shape_),
        own_(is_prepared() ? nullptr : std::make_unique<DeviceBase>(context, input.base, plan_, kept_)),
        base_(own_ ? *own_ : *kept_),
        queries_(chunks, query_rows_, metric_ == Metric::cosine),
        screen_(chunks, query_frame(), queries_, 0, plan_.bytes),
        found_(chunks.queue(), int32, list.capacity()),
        status_(chunks.queue(), int64, most_ranges() + 1),
        stepwise_(!plan_.resident) {}

  [[nodiscard]] double sign() const { return sign_; }
  [[nodiscard]] bool stepwise() const { return stepwise_; }

  /// Goes through the base with a chunk of the queries. The last of each row of limits() is its query's limit so far.
  /// At first it waits for no list, and gives each the room that it should need. If one needed more, it returns
  /// nothing, and has to be called again from the start. From then on it goes stepwise. Otherwise it returns the number
  /// that `count` gives at the end, if any, which shares its one download.
  std::optional<int64_t> run(const Block& chunk, const std::function<Array()>& limits, const Take& take,
                             const std::function<Array()>& count = {}) {
    Context& context = chunks.context();
    context.report({"nearest", chunk.begin, chunks.rows()});
    std::vector<int64_t> rooms;
    for (int64_t index = 0; index < base_.part_count(); ++index) {
      const BasePart& part = own_ ? own_->load(context, index, input_.mask) : base_.part(index);
      for (int64_t seen = 0, size = 0; seen < part.order.size(); seen += size) {
        context.poll();
        size = std::min(ranges_.after(seen), part.order.size() - seen);
        set_limits(chunk, part.centers.run().part(seen, size), limits());
        screen_.mark(chunk, list);
        list.count(1);
        // Any list has room for a few queries whose pairs are many.
        const int64_t likely = std::max(chunk.size * ranges_.pairs(seen, size), std::min(chunk.size, 2) * size);
        const int64_t total = stepwise_ ? list.download_total() : std::min(likely, list.capacity());
        for (int64_t first = 0; first < total; first += list.capacity()) {
          context.poll();
          const Pairs pairs = list.window(first, std::min(list.capacity(), total - first));
          take(measure(chunk, part, part.order.part(seen, size), pairs), first);
        }
        if (stepwise_) continue;
        chunks.queue().copy(list.total(), status_.part(std::ssize(rooms), 1));
        rooms.push_back(total);
      }
    }
    if (stepwise_) return 0;
    if (count) chunks.queue().copy(count(), status_.part(std::ssize(rooms), 1));
    const std::vector<int64_t> totals = status_.download<int64_t>(std::ssize(rooms) + 1);
    stepwise_ = !std::equal(rooms.begin(), rooms.end(), totals.begin(), std::greater_equal());
    return stepwise_ ? std::nullopt : std::optional(totals.back());
  }

  /// For a caller whose own room has run out.
  void go_stepwise() { stepwise_ = true; }

 private:
  /// A mask needs a packing of its own, but can share the rows if its parts are the same.
  const DeviceBase* usable(Context& context, KeptBase* kept, const Methods& methods) const {
    const DeviceBase* found = kept != nullptr ? kept->find(context, input_.base) : nullptr;
    if (found == nullptr || input_.mask.is_full()) return found;
    return own_plan(context, found, methods).part_rows == found->plan().part_rows ? found : nullptr;
  }
  [[nodiscard]] BasePlan own_plan(const Context& context, const DeviceBase* kept, const Methods& methods) const {
    return {context, input_.base, methods, device_room(context) - share_of(context, kept)};
  }

  /// A kept base counts against a limit that it could have been kept under.
  static int64_t share_of(const Context& context, const DeviceBase* kept) {
    return kept != nullptr && kept->plan().peak_bytes <= context.memory_limit() / 3 * 2 ? kept->plan().peak_bytes : 0;
  }
  [[nodiscard]] bool is_prepared() const { return kept_ != nullptr && input_.mask.is_full(); }

  /// Where the room is small, the lists are shorter than they should be.
  [[nodiscard]] ListShape list_shape(const Context& context, int64_t pair_bytes) const {
    const int64_t wanted =
        std::max(ranges_.pairs(0, ranges_.first), ranges_.pairs(ranges_.first, ranges_.after(ranges_.first)));
    constexpr int64_t kSmallestChunkShare = 8 * kernels::kPanelCenters * 64, kSpan = 16;
    return {.row_pairs = std::clamp<int64_t>(device_room(context) / kSmallestChunkShare, 1, wanted),
            .span = kSpan,
            .more_pair_bytes = pair_bytes + kBytes<int32_t>};
  }

  /// Each part's first ranges grow, and the others are the longest.
  [[nodiscard]] int64_t most_ranges() const {
    constexpr int64_t kGrowingRanges = 12;
    return plan_.resident
               ? ceil_div(input_.base.rows(), plan_.part_rows) * (plan_.part_rows / ranges_.longest + kGrowingRanges)
               : 0;
  }

  [[nodiscard]] Footprint footprint(const Context& context) const {
    const int64_t cols = input_.base.cols();
    return DeviceRows::footprint(context, query_rows_, metric_ == Metric::cosine) +
           PairScreen::footprint(cols, 0, plan_.bytes) + PairList::footprint(ranges_.longest, shape_) +
           Footprint{.fixed = share_of(context, kept_) + (is_prepared() ? 0 : plan_.peak_bytes) +
                              (most_ranges() + 3) * kBytes<int64_t>};
  }

  [[nodiscard]] double query_scale() const { return product_scale(input_.queries, kQueryTop, float64); }

  [[nodiscard]] DeviceFrame query_frame() const {
    DeviceFrame frame = base_.frame();
    if (metric_ == Metric::dot) frame.scale = query_scale();
    return frame;
  }

  void set_limits(const Block& chunk, const CenterRun& range, const Array& distances) {
    screen_.use_centers(range);
    if (metric_ != Metric::dot) return screen_.limit_by_squares(distances, input_.base.square_factor());
    const auto cols = static_cast<double>(input_.base.cols());
    Kernel<kernels::ProductLimits>(chunks.target(), float64)(
        {.products = distances,
         .row_terms = screen_.packed(chunk).row_terms,
         .row_scale = query_scale(),
         .center_scale = base_.frame().scale,
         .largest = 2 * cols * input_.queries.range.largest * input_.base.dataset.range.largest,
         .underflow = 2 * cols * std::numeric_limits<double>::denorm_min(),
         .center_norm = base_.center_norm(),
         .limits = screen_.limits(chunk)});
  }

  kernels::FoundPairs measure(const Block& chunk, const BasePart& part, const Array& order, const Pairs& pairs) {
    const Array rows = found_.first(pairs.rows.cols());
    Kernel<kernels::Gather>(chunks.target(), int32)({pairs.centers, order, rows});
    distance_kernel(chunks.target(), part.rows.type, part.rows.cols(),
                    metric_)({part.rows, rows, queries_.raw(chunk), pairs.rows, pairs.distances});
    const int64_t own_offset = input_.first_own ? input_.own_row(chunk.begin) - part.range.begin : INT64_MIN / 2;
    return {pairs.rows, rows, pairs.distances, sign_, part.range.begin, own_offset};
  }

  const SearchInput& input_;
  Metric metric_;
  double sign_;
  Rows query_rows_;
  const DeviceBase* kept_;
  BasePlan plan_;
  Ranges ranges_;
  ListShape shape_;

 public:
  Chunks chunks;
  PairList list;

 private:
  std::unique_ptr<DeviceBase> own_;  // Unless the kept one will do.
  const DeviceBase& base_;
  DeviceRows queries_;
  PairScreen screen_;
  DeviceArray found_;   // The row of each pair.
  DeviceArray status_;  // The pairs of each range, and then the caller's count.
  bool stepwise_;
};

/// The k nearest so far, for each query of a chunk.
struct DeviceLists {
  DeviceLists(const Chunks& chunks, int64_t k)
      : distances(chunks.queue(), float64, chunks.plan().chunk_rows * k),
        indices(chunks.queue(), int64, distances.size()) {}

  DeviceArray distances, indices;
};

}  // namespace

bool suits_device(const Context& context, const Base& base, const MatrixView& queries, const Methods& methods) {
  if (!context.on_gpu() || base.cols() > kMaxByteCols) return false;
  if (context.on_device(base.dataset.raw.view().data()) || context.on_device(queries.data())) return true;
  return !methods.tree.value_or(base.cols() <= 3 && base.metric() == Metric::l2 && !methods.screen);
}

void nearest_on_device(Context& context, const SearchInput& input, KeptBase* kept, int64_t k, const Methods& methods,
                       const NeighborRoom& room) {
  // Two sets of lists, and the place that keep_nearest finds for each slot and each pair.
  const Footprint lists{.scratch = k * kBytes<double, int64_t, double, int64_t, int32_t>, .widest = k * kBytes<double>};
  DeviceSweep sweep(context, input, kept, k, methods, lists, kBytes<int32_t>);
  const Chunks& chunks = sweep.chunks;
  DeviceLists best(chunks, k), next(chunks, k);
  chunks.for_each([&](const Block& chunk) {
    const auto view = [&](const DeviceArray& slots) { return slots.matrix(chunk.size, k); };
    const auto keep = [&](const kernels::FoundPairs& pairs, int64_t first) {
      Kernel<kernels::KeepNearest>(chunks.target(),
                                   float64)({pairs, sweep.list.ends(), first, view(best.distances), view(best.indices),
                                             view(next.distances), view(next.indices)});
      std::swap(best, next);
    };
    do {
      chunks.fill(best.distances.all(), sweep.sign() * kLargestKey);
      chunks.fill(best.indices.all(), -1);
    } while (!sweep.run(chunk, [&] { return view(best.distances); }, keep));
    chunks.queue().deliver(view(best.indices), room.indices + chunk.begin * k);
    if (room.distances != nullptr) chunks.queue().deliver(view(best.distances), room.distances + chunk.begin * k);
  });
}

void within_on_device(Context& context, NeighborLists& lists, KeptBase* kept, const Methods& methods) {
  // A pair has its record, and two running sums within keep_within.
  const Footprint own{.scratch = kBytes<double>, .fixed = 2 * (kernels::kRunningBlock + 1) * kBytes<int64_t>};
  DeviceSweep sweep(context, lists.input(), kept, 0, methods, own, 4 * kBytes<int64_t>);
  const Chunks& chunks = sweep.chunks;
  const int64_t capacity = sweep.list.capacity(), base_rows = lists.base().rows();
  const DeviceArray radii = chunks.scratch(float64), records(chunks.queue(), int64, 2 * capacity);
  DeviceArray count(chunks.queue(), int64, 1), next_count(chunks.queue(), int64, 1);
  const double limit = std::clamp(lists.goal().limit, -kLargestKey, kLargestKey);
  chunks.fill(radii.all(), sweep.sign() * limit);
  chunks.for_each([&](const Block& chunk) {
    const auto hand_on = [&](int64_t size) {
      const std::vector<int64_t> fields = records.download<int64_t>(2 * size);
      for (int64_t i = 0; i < size; ++i) {
        const int64_t pair = fields[2 * i + 1];
        lists.add(chunk.begin + pair / base_rows,
                  std::array{Neighbor{std::bit_cast<double>(fields[2 * i]), pair % base_rows}});
      }
      chunks.fill(count.all(), 0);
    };
    const auto keep = [&](const kernels::FoundPairs& pairs, int64_t) {
      Kernel<kernels::KeepWithin>(chunks.target(), float64)(
          {pairs, limit, base_rows, count.all(), records.matrix(capacity, 2), next_count.all()});
      std::swap(count, next_count);
      if (sweep.stepwise()) hand_on(count.download<int64_t>(1)[0]);
    };
    for (;; sweep.go_stepwise()) {
      chunks.fill(count.all(), 0);
      const std::optional<int64_t> size =
          sweep.run(chunk, [&] { return radii.matrix(chunk.size, 1); }, keep, [&] { return count.all(); });
      if (size && *size <= capacity) return hand_on(*size);
    }
  });
}

}  // namespace nearkit::detail
