// The kernels of k-means++ on a pool of candidates. They are compared bit for bit.

#include "check/recipes.h"
#include "check/running_sums.h"

namespace nearkit::check {
namespace {

constexpr int64_t kSlots = 128, kBins = 32;
enum Status { kRandom, kTotal, kSeeds, kNext, kWinner, kGoingOn };

/// Moves the state on.
int64_t draw_below(uint64_t& state, int64_t limit) {
  __extension__ using Wide = unsigned __int128;
  return static_cast<int64_t>(Wide{next_bits(state)} * static_cast<uint64_t>(limit) >> 64);
}

double random_distance(Setup& s) {
  return s.values == Values::ties ? static_cast<double>(s.below(6)) : square(s.value(float64));
}

/// With ties, many a product lies halfway between two integers.
struct Sampled {
  int64_t count;
  Tensor closest, weights;
  double scale;

  Sampled(Setup& s, int64_t rows)
      : count(rows),
        closest(Tensor(float64, {rows}).fill([&] { return random_distance(s); })),
        weights(s.weights(rows)),
        scale(s.values == Values::ties     ? 1
              : s.values == Values::spread ? 0x1p36
                                           : 0x1p20) {}

  [[nodiscard]] Call call(const Setup& s) const { return s.call(closest, weights, scale); }
  [[nodiscard]] int64_t weight(int64_t row, double distance) const {
    return std::llrint(distance * weights(row) * scale);
  }
  [[nodiscard]] int64_t weight(int64_t row) const { return weight(row, closest(row)); }
  [[nodiscard]] Tensor sums() const {
    return running_sums(count, [&](int64_t row) { return weight(row); });
  }
};

Case weigh_case(Setup& s) {
  const Sampled rows(s, s.shape.rows);
  const Tensor products(float64, {rows.count});
  const auto expected = [=](int64_t i) { return rows.closest(i) * rows.weights(i) * rows.scale; };
  return {rows.call(s).into(products), exactly(products, "products", expected)};
}

Case sums_case(Setup& s) {
  const Sampled rows(s, rows_to_sum(s));
  const Tensor sums = running_blocks(rows.count);
  return {rows.call(s).into(sums), running_sums_in(sums, rows.sums())};
}

/// The shape's centers are the draws. Irregular rows have others before and after them.
Case draw_case(Setup& s) {
  const Sampled rows(s, rows_to_sum(s));
  const Tensor sums = rows.sums(), index(int32, {s.shape.centers});
  const int64_t own = sums.at<int64_t>(rows.count - 1), before = s.irregular ? s.below(own + 2) : 0;
  const int64_t total = std::max<int64_t>(before + own + (s.irregular ? s.below(own + 2) : 0), 1);
  const uint64_t random = s.bits();
  const auto untouched = [&](ElementType type) {
    return Tensor(type, {s.shape.centers}).fill([] { return kUntouched; });
  };
  const Tensor distances = untouched(float64), weights = untouched(float64), drawn = untouched(int64);
  const auto compare = [=](Tally& tally) {
    uint64_t state = random;
    for (int64_t i = 0; i < index.extent(0); ++i) {
      const int64_t point = draw_below(state, total) - before, *begin = &sums.at<int64_t>();
      const int64_t row = point < 0 || point >= own ? -1 : std::upper_bound(begin, begin + rows.count, point) - begin;
      tally.same_integer(index.at<int32_t>(i), row, "index", i);
      tally.same_bits(distances(i), row < 0 ? kUntouched : rows.closest(row), "distances", i);
      tally.same_bits(weights(i), row < 0 ? kUntouched : rows.weights(row), "weights", i);
      tally.same_bits(drawn(i), row < 0 ? kUntouched : static_cast<double>(rows.weight(row)), "sampling weights", i);
    }
  };
  const Call call = rows.call(s).with(sums, random, total, before).into(index, distances, weights, drawn);
  return {call, traffic({index, distances, weights, drawn}), compare};
}

/// Each row is paired with a few of the slots, which are the shape's centers. An irregular list has holes.
struct Gains {
  int64_t slots, run = std::min<int64_t>(slots, 3), size;
  Tensor rows{int32, {size}}, slot_index{int32, {size}}, distances{float64, {size}};

  explicit Gains(Setup& s) : slots(std::min(s.shape.centers, kSlots)), size(s.shape.rows * run) {
    rows.fill([&](int64_t i) { return s.irregular && s.below(4) == 0 ? -1 : i / run; });
    slot_index.fill([&, first = s.below(slots)](int64_t i) { return (first + i) % slots; });
    distances.fill([&] { return random_distance(s); });
  }
};

/// Any bin will do, and each starts at 5.
Case savings_case(Setup& s) {
  const Sampled rows(s, s.shape.rows);
  const Gains gains(s);
  const Tensor taken = Tensor(int32, {gains.slots}).fill([&] { return s.below(2); });
  const Tensor savings = s.matrix(int64, kBins, gains.slots).fill([] { return 5; });
  const auto compare = [=](Tally& tally) {
    std::vector<int64_t> expected(gains.slots, 5 * kBins);
    for (int64_t i = 0; i < gains.size; ++i) {
      const int64_t row = gains.rows.at<int32_t>(i), slot = gains.slot_index.at<int32_t>(i);
      if (row < 0 || taken(slot) == 0 || gains.distances(i) >= rows.closest(row)) continue;
      expected[slot] += rows.weight(row) - rows.weight(row, gains.distances(i));
    }
    for (int64_t slot = 0; slot < gains.slots; ++slot) {
      const int64_t* bins = &savings.at<int64_t>(0, slot);
      tally.same_integer(std::reduce(bins, bins + kBins), expected[slot], "savings", slot);
    }
  };
  const Call call = rows.call(s).with(gains.rows, gains.slot_index, gains.distances, taken).into(savings);
  return {call, traffic({rows.closest, rows.weights, gains.rows, gains.slot_index, gains.distances}), compare};
}

Case accept_case(Setup& s) {
  const Sampled rows(s, s.shape.rows);
  const Gains gains(s);
  const Tensor status(int64, {kSlots}), closest = Tensor(float64, {rows.count}).fill(rows.closest);
  status.at<int64_t>(kWinner) = s.below(8) == 0 ? -1 : s.below(gains.slots);
  const Tensor expected = Tensor(float64, {rows.count}).fill(rows.closest);
  for (int64_t i = 0; i < gains.size; ++i) {
    const int64_t row = gains.rows.at<int32_t>(i);
    if (row >= 0 && gains.slot_index(i) == status(kWinner))
      expected.set(std::min(expected(row), gains.distances(i)), row);
  }
  const Call call =
      s.call(gains.rows, gains.slot_index, gains.distances, status, static_cast<int32_t>(rows.count)).into(closest);
  return {call, traffic({gains.rows, gains.slot_index}), exactly(closest, "closest", expected)};
}

/// The shape's rows are the pool, and its last slot fills up the distances. Each reason to stop comes up now and then.
Case round_case(Setup& s) {
  constexpr int64_t kFirstSeeds = 9;
  const int64_t size = 1 + (s.shape.rows - 1) % kSlots;
  const auto candidates = static_cast<int32_t>(1 + s.shape.centers % 4);
  const Sampled pool(s, size);
  const Tensor distances = Tensor(float64, {kSlots}).fill([&](int64_t slot) {
    return slot < size ? pool.closest(slot) / static_cast<double>(1 + s.below(2)) : std::nan("");
  });
  const Tensor taken = Tensor(int32, {kSlots}).fill([&](int64_t slot) { return slot < size && s.below(4) == 0; });
  const Tensor winners = Tensor(int32, {kSlots}).fill([&] { return s.below(size); });
  const Tensor drawn =
      Tensor(int64, {size}).fill([&](int64_t slot) { return std::max<int64_t>(pool.weight(slot), 1); });
  const Tensor between = s.matrix(float64, size, size).fill([&] { return 2 * random_distance(s); });
  const Tensor savings = s.matrix(int64, kBins, size).fill([&](int64_t bin, int64_t slot) {
    return s.values == Values::ties ? int64_t{bin == slot % kBins} * s.below(2) : s.below(int64_t{1} << 40);
  });
  const std::array<int64_t, kGoingOn + 1> now{static_cast<int64_t>(s.bits()),
                                              int64_t{1} << 60,
                                              kFirstSeeds + s.below(kSlots),
                                              s.below(size + 1),
                                              -1,
                                              s.below(8) > 0};
  const int64_t k = now[kSeeds] + 1 + s.below(8), least_total = s.below(8) == 0 ? now[kTotal] : 1;
  const Tensor status(int64, {kSlots}), next_status(int64, {kSlots});
  std::ranges::copy(now, &status.at<int64_t>());
  const Tensor next_distances(float64, {kSlots}), next_taken(int32, {kSlots}), next_winners(int32, {kSlots});

  const auto compare = [=](Tally& tally) {
    std::array<int64_t, kSlots> after{};
    std::ranges::copy(now, after.begin());
    int64_t &winner = after[kWinner], &next = after[kNext], most = -1;
    for (int64_t slot = 0; slot < size; ++slot) {
      const int64_t *bins = &savings.at<int64_t>(0, slot), saving = std::reduce(bins, bins + kBins);
      if (taken(slot) != 0 && saving > most) std::tie(most, winner) = std::pair(saving, slot);
    }
    if (winner >= 0) {
      after[kTotal] -= most;
      if (++after[kSeeds] == k || after[kTotal] < least_total) after[kGoingOn] = 0;
    }
    const auto distance = [&](int64_t slot) {
      return std::min(distances(slot), winner < 0 ? HUGE_VAL : between(slot, winner));
    };
    std::vector<int64_t> found;
    auto random = static_cast<uint64_t>(now[kRandom]);
    for (; after[kGoingOn] != 0 && next < size && std::ssize(found) < candidates; ++next) {
      if (draw_below(random, drawn.at<int64_t>(next)) < pool.weight(next, distance(next))) found.push_back(next);
    }
    after[kRandom] = static_cast<int64_t>(random);
    if (std::ssize(found) < candidates) after[kGoingOn] = 0;

    for (int64_t i = 0; i < kSlots; ++i) {
      const bool won = winner >= 0 && i == now[kSeeds] - kFirstSeeds;
      tally.same_bits(next_distances(i), distance(std::min(i, size - 1)), "distances", i);
      tally.same_integer(next_taken.at<int32_t>(i), after[kGoingOn] * std::ranges::count(found, i), "taken", i);
      tally.same_integer(next_winners.at<int32_t>(i), won ? winner : winners.at<int32_t>(i), "winners", i);
      tally.same_integer(next_status.at<int64_t>(i), after[i], "status", i);
    }
  };
  const Call call = s.call(distances, taken, winners, status, pool.weights, drawn, between, savings, pool.scale,
                           candidates, kFirstSeeds, k, least_total)
                        .into(next_distances, next_taken, next_winners, next_status);
  return {call, traffic({savings, next_distances, next_taken, next_winners, next_status}), compare};
}

}  // namespace

Recipe recipes::weigh_rows() { return {weigh_case, {{{65536}}}}; }
Recipe recipes::sampling_sums() { return {sums_case, {{{65536}}}}; }
Recipe recipes::draw_rows() { return {draw_case, {{{65536, 1, 128}}}}; }
Recipe recipes::add_savings() { return {savings_case, {{{16384, 1, 128}}}}; }
Recipe recipes::accept_seed() { return {accept_case, {{{16384, 1, 128}}}}; }
Recipe recipes::next_round() { return {round_case, {{{128, 1, 7}}}}; }

}  // namespace nearkit::check
