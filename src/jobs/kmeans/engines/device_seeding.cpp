// One pass of the pipeline lists the rows that each candidate of a pool would bring closer, with their distances. The
// pool's rounds then read only that list, and follow one another without the host.
#include "jobs/kmeans/engines/device_seeding.h"

#include <numeric>

#include "data/distances.h"
#include "data/memory.h"
#include "jobs/kmeans/checkpoint.h"
#include "jobs/kmeans/engines/device_gains.h"
#include "kernels/lists.h"
#include "search/pairs/labeler.h"

namespace nearkit::detail {
namespace {

using enum ElementType;
using kernels::kRunningBlock;
using kernels::SeedingStatus;

constexpr int64_t kStatusWords = sizeof(SeedingStatus) / sizeof(int64_t);

/// What a round changes, as in kernels::NextRound.
struct RoundState {
  explicit RoundState(Queue& queue)
      : distances(queue, float64, kMaxPool),
        taken(queue, int32, kMaxPool),
        winners(queue, int32, kMaxPool),
        status(queue, int64, kMaxPool) {}
  DeviceArray distances, taken, winners, status;
};

class DeviceSeeding {
 public:
  DeviceSeeding(Shard& shard, DeviceDataset& data, const SeedingOptions& options)
      : ranks_(shard.ranks()),
        data_(data),
        chunks_(data.chunks),
        options_(options),
        cols_(data.host.cols()),
        slots_(most_drawn(options.k, options.candidates)),
        seeds_(queue(), float64, options.k * cols_),
        closest_(chunks_.state(float64)),
        sums_(queue(), int64, round_up(chunks_.plan().chunk_rows, kRunningBlock)),
        pool_(queue(), float64, slots_ * cols_),
        weights_(queue(), float64, slots_),
        drawn_(queue(), int64, slots_),
        between_(queue(), float64, slots_ * slots_),
        across_(queue(), int32, slots_ * slots_),
        down_(queue(), int32, slots_ * slots_),
        savings_(queue(), int64, slots_ * kSavingBins),
        now_(queue()),
        next_(queue()),
        gains_(data, closest_) {
    chunks_.fill(across_.all(), 0, 1, 1, static_cast<int32_t>(slots_));
    chunks_.fill(down_.all(), 0, 1, static_cast<int32_t>(slots_));
    status_.random = options.random.state();
  }

  DeviceArray run(SeedingState from) {
    from.seeds.rows == 0 ? start() : resume(from);
    for (; status_.seeds < options_.k; size_ = 0) {
      chunks_.context().report({"seeding", status_.seeds, options_.k});
      if (status_.seeds == 1 || totals_.all < least_sampling_total(data_.host)) {
        recount();
        size_ = 0;
      }
      if (totals_.all == 0) break;
      if (size_ == 0) draw(pool_size(status_.seeds, options_.candidates));
      use_up_pool();
      if (options_.checkpoints != nullptr && options_.checkpoints->due()) {
        options_.checkpoints->save(
            {{status_.seeds, cols_, seeds_.download<double>(status_.seeds * cols_)}, status_.random, scale_});
      }
    }
    return std::move(seeds_);
  }

 private:
  [[nodiscard]] Queue& queue() const { return chunks_.queue(); }
  template <class Call>
  [[nodiscard]] Kernel<Call> kernel(ElementType type = float64) const {
    return {chunks_.target(), type};
  }
  [[nodiscard]] Array closest(const Block& chunk) const { return closest_[chunk.index].first(chunk.size); }
  kernels::Sampled sampled(const Block& chunk) { return {closest(chunk), data_.weights.load(chunk), scale_}; }
  [[nodiscard]] Array pool() const { return pool_.matrix(size_, cols_); }

  /// Every seed is the first, until it is replaced.
  void start() {
    for (const DeviceArray& distances : closest_) chunks_.fill(distances.all(), 1);
    recount();
    draw(1);
    const DeviceArray zeros(queue(), int32, std::max<int64_t>(options_.k, chunks_.plan().chunk_rows));
    chunks_.fill(zeros.all(), 0);
    kernel<kernels::PickRows>()({pool(), zeros.first(options_.k), seeds_.matrix(options_.k, cols_)});
    chunks_.for_each(
        [&](const Block& chunk) { data_.measure(chunk, pool(), Metric::l2, zeros.first(chunk.size), closest(chunk)); });
    status_.seeds = 1;
  }

  void resume(SeedingState& from) {
    status_ = {.random = from.random, .total = 0, .seeds = from.seeds.rows, .next = 0, .winner = 0, .going_on = 0};
    repeat_first(from.seeds, options_.k);
    seeds_.upload(from.seeds.values.data(), seeds_.size());
    const Array seeds = seeds_.matrix(status_.seeds, cols_);
    PairLabeler labeler(data_, Metric::l2);
    labeler.set_centers(seeds, seeds);
    DeviceArray labels = chunks_.scratch(int32);
    chunks_.for_each([&](const Block& chunk) {
      labeler.label(chunk, labels);
      data_.measure(chunk, seeds, Metric::l2, labels.first(chunk.size), closest(chunk));
    });
    recount_at(from.scale);
    upload_pool(from.pool);
  }

  void upload_pool(const Drawn& rows) {
    size_ = rows.points.rows;
    pool_.upload(rows.points.values.data(), size_ * cols_);
    now_.distances.upload(rows.distances.data(), size_);
    weights_.upload(rows.weights.data(), size_);
    drawn_.upload(rows.sampling_weights.data(), size_);
  }

  /// As in D2Sampler.
  void recount() {
    Range range;
    chunks_.for_each([&](const Block& chunk) {
      const Array products = sums_.view_as(float64, {{chunk.size}});
      kernel<kernels::WeighRows>()({{closest(chunk), data_.weights.load(chunk), 1.0}, products});
      range.include(range_of(chunks_.target(), products));
    });
    recount_at(sampling_scale(ranks_, range, data_.host));
  }

  void recount_at(double scale) {
    scale_ = scale;
    int64_t own = 0;
    chunks_.for_each([&](const Block& chunk) {
      sum_up(chunk);
      own += download_total(chunk);
    });
    totals_ = {ranks_, own};
  }

  void sum_up(const Block& chunk) {
    kernel<kernels::SamplingSums>()({sampled(chunk), sums_.matrix(ceil_div(chunk.size, kRunningBlock), kRunningBlock)});
  }
  [[nodiscard]] int64_t download_total(const Block& chunk) const {
    return sums_.download<int64_t>(1, chunk.size - 1)[0];
  }

  /// Fills the pool.
  void draw(int64_t count) {
    size_ = count;
    const bool shared = ranks_.size() > 1;
    if (shared) upload_pool(Drawn::blank(count, cols_));
    const Array index = next_.taken.first(count);
    int64_t before = totals_.before;
    chunks_.for_each([&](const Block& chunk) {
      sum_up(chunk);
      kernel<kernels::DrawRows>()({sampled(chunk), sums_.first(chunk.size), status_.random, totals_.all, before, index,
                                   now_.distances.first(count), weights_.first(count), drawn_.first(count)});
      const Array points = data_.rows.points(chunk);
      kernel<kernels::PickRows>(points.type)({points, index, pool()});
      if (chunk.index + 1 < chunks_.count()) before += download_total(chunk);
    });
    status_.random = Random::state_after(status_.random, count);
    if (!shared) return;
    Drawn rows{{count, cols_, pool_.download<double>(count * cols_)},
               now_.distances.download<double>(count),
               weights_.download<double>(count)};
    rows.share(ranks_, scale_);
    upload_pool(rows);
  }

  void next_round(int64_t first_seeds) {
    kernel<kernels::NextRound>()({now_.distances.all(), now_.taken.all(), now_.winners.all(), now_.status.all(),
                                  weights_.first(size_), drawn_.first(size_), between_.view({{size_}, {size_, slots_}}),
                                  savings_.matrix(size_, kSavingBins), scale_, options_.candidates, first_seeds,
                                  options_.k, least_sampling_total(data_.host), next_.distances.all(),
                                  next_.taken.all(), next_.winners.all(), next_.status.all()});
    std::swap(now_, next_);
  }

  bool download_status() {
    now_.status.download(&status_, kStatusWords);
    return status_.going_on != 0;
  }

  /// Runs rounds until the pool runs out or the scale has to be renewed. A round that is queued after that does
  /// nothing.
  void use_up_pool() {
    const int64_t first = status_.seeds, pairs = size_ * slots_;
    distance_kernel(chunks_.target(), float64, cols_,
                    Metric::l2)({pool(), across_.first(pairs), pool(), down_.first(pairs), between_.first(pairs)});
    gains_.list(pool());
    chunks_.fill(savings_.all(), 0);
    chunks_.fill(now_.taken.all(), 0);
    status_ = {.random = status_.random, .total = totals_.all, .seeds = first, .next = 0, .winner = -1, .going_on = 1};
    now_.status.upload(&status_, kStatusWords);
    next_round(first);

    const bool stepwise = ranks_.size() > 1 || !gains_.all_kept();
    for (int64_t left = std::min(size_ / options_.candidates, options_.k - first); left > 0; --left) {
      if (stepwise && !download_status()) break;
      gains_.for_each([&](const Block& chunk, const kernels::Gains& gains) {
        kernel<kernels::AddSavings>()(
            {sampled(chunk), gains, now_.taken.first(size_), savings_.matrix(size_, kSavingBins)});
      });
      if (ranks_.size() > 1) agree_on_winner();
      next_round(first);
      gains_.for_each([&](const Block& chunk, const kernels::Gains& gains) {
        kernel<kernels::AcceptSeed>()({gains, now_.status.all(), chunk.size, closest(chunk)});
      });
    }
    download_status();
    totals_.all = status_.total;
    keep_winners(first);
  }

  /// Leaves the winner's saving over all the ranks, and less than that for the other candidates.
  void agree_on_winner() {
    const std::vector<int32_t> taken = now_.taken.download<int32_t>(size_);
    std::vector<int64_t> bins = savings_.download<int64_t>(size_ * kSavingBins), slots, own;
    for (int64_t slot = 0; slot < size_; ++slot) {
      if (taken[slot] == 0) continue;
      slots.push_back(slot);
      own.push_back(std::reduce(&bins[slot * kSavingBins], &bins[slot * kSavingBins] + kSavingBins));
    }
    const int winner = best_over_ranks(ranks_, own, false, [&](int candidate) { return own[candidate]; });
    const int64_t before = totals_.all;
    totals_ = {ranks_, totals_.own - own[winner]};
    std::ranges::fill(bins, 0);
    for (const int64_t slot : slots) bins[slot * kSavingBins] = slot == slots[winner] ? before - totals_.all : -1;
    savings_.upload(bins.data(), std::ssize(bins));
  }

  void keep_winners(int64_t first) {
    const int64_t count = status_.seeds - first;
    if (count == 0) return;
    const DeviceArray winners(queue(), float64, pool_.size());
    kernel<kernels::PickRows>()({pool(), now_.winners.first(count), winners.matrix(count, cols_)});
    queue().copy(winners.first(count * cols_), seeds_.part(first * cols_, count * cols_));
  }

  Ranks& ranks_;
  DeviceDataset& data_;
  const Chunks& chunks_;
  const SeedingOptions& options_;
  int64_t cols_, slots_, size_ = 0;  // The pool has room for `slots_` rows, and holds `size_`.
  double scale_ = 0;
  SeedingStatus status_{};
  SamplingTotals totals_;
  DeviceArray seeds_;
  std::vector<DeviceArray> closest_;
  DeviceArray sums_;                     // Of one chunk's sampling weights.
  DeviceArray pool_, weights_, drawn_;   // As in Drawn.
  DeviceArray between_, across_, down_;  // The distances within the pool, and the two slots of each.
  DeviceArray savings_;
  RoundState now_, next_;
  DeviceGains gains_;
};

}  // namespace

DeviceArray seeds_on_device(Shard& shard, DeviceDataset& data, const SeedingOptions& options, SeedingState from) {
  return DeviceSeeding(shard, data, options).run(std::move(from));
}

Footprint seeding_footprint(int64_t cols, int64_t k, int candidates) {
  const int64_t slots = most_drawn(k, candidates);
  const int64_t pool = center_bytes(2, slots, cols) + slots * (slots + 1) * kBytes<double, int64_t> +
                       slots * kSavingBins * kBytes<int64_t> + 2 * kMaxPool * kBytes<double, int32_t, int32_t, int64_t>;
  const Footprint own{.scratch = kBytes<int64_t, int32_t>,
                      .state = kBytes<double>,
                      .fixed = center_bytes(1, k, cols) + k * kBytes<int32_t> + pool + kRunningBlock * kBytes<int64_t>};
  return own + DeviceGains::kFootprint;
}

}  // namespace nearkit::detail
