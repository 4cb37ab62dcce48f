// The fixed-point kernels. A sum can be cut into limbs in many ways, so the reference judges what they add up to.

#include "check/exact_number.h"
#include "check/recipes.h"
#include "check/screen_contract.h"

namespace nearkit::check {
namespace {

/// Ragged values then need several limbs.
constexpr int kReach = 60;

/// Entry i stands for times(i) * weights(i) * factor * a value.
struct Terms {
  bool weighted;
  double factor;
  Tensor times, weights;

  /// A kernel without weights gets some all the same, and has to ignore them.
  Terms(Setup& s, int least_times)
      : weighted(s.variant == "weighted"),
        factor(s.irregular && s.type == float64 ? 0x1p-140 : 1),
        times(int32, {s.shape.rows}),
        weights(s.weights(s.shape.rows)) {
    times.fill([&] {
      if (s.variant == "bundle") return int64_t{1} - 2 * s.below(2);
      return s.irregular && s.variant != "single" && s.variant != "move" ? least_times + s.below(4 - least_times) : 1;
    });
  }

  void subtract_from(ExactNumber& sum, int64_t i, double value, int sign = 1) const {
    sum.add_product(value * factor, weighted ? weights(i) : 1, -sign * times.at<int32_t>(i));
  }

  /// Units that hold every digit of these values, with limbs of at most `limb_bits`.
  [[nodiscard]] Tensor units_for(const Tensor& values, int limb_bits) const {
    if (values.type() == uint8 && !weighted) return make_units(0, limb_bits, 1);
    const auto [lowest, top] = bit_range(values);
    const int finest = lowest + (weighted ? bit_range(weights).first : 0);
    // An entry is up to four products, three times over, and one bit is left for what the sums start from.
    limb_bits = std::min(limb_bits, 62 - static_cast<int>(std::bit_width(static_cast<uint64_t>(12 * times.extent(0)))));
    const int shift = std::ilogb(factor);
    return check::units_for({finest + shift, top + shift}, limb_bits);
  }
};

/// What a sum or a count holds before the call.
int64_t start_of(int64_t col, int64_t limb, int64_t label) { return 7 * col - 3 * limb + 1000 * label; }

Case aggregate_case(Setup& s) {
  const int64_t bundle = s.variant == "bundle" ? 4 : 1, sides = s.variant == "move" ? 2 : 1;
  const int64_t cols = round_up(s.shape.cols, bundle > 1 ? 16 : 1), k = s.shape.centers;
  const Tensor rows = s.data(s.type, cols, s.stored_rows(), kReach);
  const Tensor index = Tensor(int32, {s.shape.rows * bundle}).fill([&](int64_t i) {
    return s.irregular ? s.below(s.stored_rows()) : i % s.shape.rows;
  });
  const Tensor labels = Tensor(int32, {s.shape.rows * sides}).fill([&] { return s.below(k); });
  const auto sign_of = [=](int64_t i) { return i % sides == 0 ? 1 : -1; };
  const Terms terms(s, -3);
  const Tensor units = terms.units_for(rows, s.irregular ? kMostLimbBits : kLimbBits);
  const int64_t limbs = units.extent(0) - 1;
  const Tensor sums = Tensor(int64, {cols, limbs, k}).fill(start_of);
  const Tensor counts = Tensor(int64, {k}).fill([](int64_t label) { return start_of(0, 0, label); });

  const auto compare = [=](Tally& tally) {
    std::vector<std::vector<int64_t>> members(k);
    for (int64_t i = 0; i < labels.extent(0); ++i) members[labels.at<int32_t>(i)].push_back(i);
    for (int64_t label = 0; label < k; ++label) {
      int64_t count = start_of(0, 0, label);
      for (const int64_t i : members[label]) count += bundle * sign_of(i) * terms.times.at<int32_t>(i / sides);
      tally.same_integer(counts.at<int64_t>(label), count, "counts", label);
      for (int64_t col = 0; col < cols; ++col) {
        ExactNumber error;
        error.add_limbs(units,
                        [&](int64_t limb) { return sums.at<int64_t>(col, limb, label) - start_of(col, limb, label); });
        for (const int64_t i : members[label]) {
          for (int64_t j = 0; j < bundle; ++j)
            terms.subtract_from(error, i / sides, rows(col, index.at<int32_t>(i / sides * bundle + j)), sign_of(i));
        }
        tally.same_bits(error.approximate(), 0, "error of sums", col, label);
      }
    }
  };
  const Call call =
      s.call(rows, index, labels, terms.times, terms.weights, units, terms.factor, static_cast<int32_t>(k))
          .into(sums, counts);
  return {call, {Unit::bytes, index.extent(0) * cols * element_size(s.type) + labels.bytes()}, compare};
}

/// Every sum starts at 5. The weights have limbs of their own, and those beyond a sum's last have to stay as they are.
Case move_case(Setup& s) {
  constexpr int64_t kStart = 5;
  const int64_t count = s.shape.rows, cols = s.shape.cols, k = s.shape.centers;
  const int32_t problems = s.problems_in(count);
  const int64_t run = count / problems;
  const Tensor sizes = Tensor(int32, {problems}).fill([&] { return problems == 1 ? run : 1 + s.below(run); });
  const Tensor rows = s.data(s.type, cols, count, kReach), labels = s.labels();
  const Tensor previous = Tensor(int32, {count}).fill([&] { return s.irregular && s.below(3) == 0 ? -1 : s.below(k); });
  const Terms terms(s, 1);
  terms.times.fill([] { return 1; });
  const Tensor units = terms.units_for(rows, s.irregular ? kMostLimbBits : kLimbBits);
  const Tensor weight_units = units_for(bit_range(terms.weights), s.irregular ? 11 : kLimbBits);
  const int64_t limbs = std::max(units.extent(0), weight_units.extent(0)) - 1;
  const Tensor changes = Tensor(int64, {cols + 3, limbs, k}).fill([] { return kStart; });

  const auto compare = [=](Tally& tally) {
    std::vector<std::vector<std::pair<int64_t, int>>> moves(k);  // A row, and 1 if it joins or -1 if it leaves.
    for (int64_t i = 0; i < count; ++i) {
      if (labels(i) == previous(i) || i % run >= sizes.at<int32_t>(i / run)) continue;
      moves[labels.at<int32_t>(i)].emplace_back(i, 1);
      if (previous(i) >= 0) moves[previous.at<int32_t>(i)].emplace_back(i, -1);
    }
    const Tensor ones = make_units(0, 1, 1);
    for (int64_t label = 0; label < k; ++label) {
      for (int64_t col = 0; col < cols + 3; ++col) {
        const Tensor& own = col < cols ? units : col == cols + 2 ? weight_units : ones;
        ExactNumber error;
        for (int64_t limb = 0; limb < limbs; ++limb) {
          const int64_t change = changes.at<int64_t>(col, limb, label) - kStart;
          limb < own.extent(0) - 1 ? error.add_units(change, own(limb))
                                   : tally.same_integer(change, 0, "spare limb", col, label);
        }
        for (const auto& [i, sign] : moves[label]) {
          if (col < cols) terms.subtract_from(error, i, rows(col, i), sign);
          if (col == (sign > 0 ? cols : cols + 1)) error.add_units(-sign, 1);
          if (col == cols + 2 && terms.weighted) error.add_product(terms.weights(i), 1, -sign);
        }
        tally.same_bits(error.approximate(), 0, "error of changes", col, label);
      }
    }
  };
  const Call call = s.call(rows, labels, previous, terms.weights, sizes, stacked_units(units, problems, 1),
                           stacked_units(weight_units, problems, 1), terms.factor, static_cast<int32_t>(k))
                        .into(changes);
  return {call, traffic({rows, labels, previous}), compare};
}

/// The fused kernel keeps a screen's contract, and its sums are exactly those of its own labels.
Case fused_case(Setup& s) {
  const int64_t count = s.shape.rows, cols = s.shape.cols, k = std::min<int64_t>(s.shape.centers, 16);
  const int64_t rows = s.padded_rows(), padded = round_up(k, s.kernel.parameter("panel"));
  const Tensor columns = s.data(float32, rows, cols), units = units_for(bit_range(columns), kLimbBits);
  const Tensor origin = Tensor(float32, {cols}).fill([&] { return s.value(float32) * kScale; });
  const auto centered = [&](double x, int64_t col) { return static_cast<float>(x * kScale - origin(col)); };

  const auto slack = static_cast<float>(static_cast<double>(3 * cols + 16) * 0x1.01p-24);
  const float margin = margin_of(s);
  const ScreenContract contract{Tensor(float32, {cols, rows}), Tensor(float32, {cols, k}), margin, slack, true};
  contract.rows.fill([&](int64_t col, int64_t row) { return centered(columns(row, col), col); });
  contract.centers.transposed().fill([&](int64_t, int64_t col) { return centered(s.value(float32), col); });
  const Tensor centers = Tensor(float32, {cols, padded}).fill([&](int64_t col, int64_t center) {
    return center < k ? contract.centers(col, center) : col == 0 ? 0x1p62 : 0;
  });

  const int64_t limbs = units.extent(0) - 1;
  const Tensor position(int32, {rows}), upper(float32, {rows}), lower(float32, {rows}), second(float32, {rows});
  // Every byte of a new tensor is 0xff, so the sums and the counts start from -1.
  const Tensor sums(int64, {cols, limbs, k}), counts(int64, {k}), unused_norms(float32, {padded});

  const auto compare = [=](Tally& tally) {
    contract.compare_nearest(tally, position, upper, lower, second);
    for (int64_t label = 0; label < k; ++label) {
      std::vector<int64_t> members;
      for (int64_t row = 0; row < count; ++row) {
        if (position.at<int32_t>(row) == label) members.push_back(row);
      }
      tally.same_integer(counts.at<int64_t>(label), std::ssize(members) - 1, "counts", label);
      for (int64_t col = 0; col < cols; ++col) {
        ExactNumber error;
        error.add_limbs(units, [&](int64_t limb) { return sums.at<int64_t>(col, limb, label) + 1; });
        for (const int64_t row : members) error.add_product(columns(row, col), 1, -1);
        tally.same_bits(error.approximate(), 0, "error of sums", col, label);
      }
    }
  };
  const Call call =
      s.call(columns, static_cast<int32_t>(count), origin, float{kScale}, centers, unused_norms, slack, margin, units)
          .into(position, upper, lower, second, sums, counts);
  return {call, traffic({columns, position}), compare};
}

Case score_case(Setup& s) {
  const Tensor distances = Tensor(float64, {s.shape.rows}).fill([&] {
    const double value = s.value(float64, kReach);
    return s.irregular ? value : std::abs(value);
  });
  const Terms terms(s, 1);
  const Tensor units = terms.units_for(distances, 32), total(int64, {units.extent(0) - 1});
  const auto compare = [=](Tally& tally) {
    ExactNumber error;
    error.add_limbs(units, [&](int64_t limb) { return total.at<int64_t>(limb); });
    for (int64_t i = 0; i < distances.extent(0); ++i) terms.subtract_from(error, i, std::max(distances(i), 0.0));
    tally.same_bits(error.approximate(), 0, "error of total");
  };
  const Call call = s.call(distances, terms.times, terms.weights, units, terms.factor).into(total);
  return {call, terms.weighted ? traffic({distances, terms.times, terms.weights}) : traffic({distances, terms.times}),
          compare};
}

/// Each of the shape's rows asks for one label's sums. With ties, every quotient is a float64 and has to be exact.
Case quotients_case(Setup& s) {
  const bool whole = s.values == Values::ties;
  const int64_t cols = s.shape.cols, rows = s.shape.rows, limbs = s.irregular ? 1 + s.below(4) : 2;
  const int64_t divisor = 1 + s.below(1000);
  const Tensor index = s.row_list(), units = make_units(-70, kLimbBits, limbs);
  const Tensor sums(int64, {cols, limbs, s.stored_rows()});
  for (int64_t label = 0; label < sums.extent(2); ++label) {
    for (int64_t col = 0; col < cols; ++col) {
      for (int64_t limb = 0; limb < limbs; ++limb) {
        const int64_t spare = whole ? 12 : s.values == Values::ragged ? s.below(64) : 1;
        const int64_t digit = static_cast<int64_t>(s.bits()) >> spare;
        sums.at<int64_t>(col, limb, label) = !whole ? digit : limb == 0 ? digit * divisor : 0;
        if (!whole || limb == 0) continue;
        // Limbs that cancel.
        const int64_t borrowed = s.below(1 << 16);
        sums.at<int64_t>(col, limb, label) += borrowed;
        sums.at<int64_t>(col, limb - 1, label) -= borrowed << kLimbBits;
      }
    }
  }
  const Tensor divisors_high =
      Tensor(float64, {rows}).fill([&] { return whole ? static_cast<double>(divisor) : 0.001 + 1000 * s.uniform(); });
  const Tensor divisors_low = Tensor(float64, {rows}).fill([&](int64_t row) {
    return whole ? 0 : divisors_high(row) * (s.uniform() - 0.5) * 0x1p-53;
  });
  const Tensor high = s.matrix(float64, cols, rows), low = s.matrix(float64, cols, rows);

  const auto compare = per_element(high, [=](Tally& tally, int64_t col, int64_t row) {
    ExactNumber rest;
    rest.add_limbs(units, [&](int64_t limb) { return sums.at<int64_t>(col, limb, index.at<int32_t>(row)); });
    const double room = whole ? 0 : std::abs(rest.approximate()) * 0x1p-100;
    for (const double part : {high(col, row), low(col, row)}) {
      rest.add_product(part, divisors_high(row), -1);
      rest.add_product(part, divisors_low(row), -1);
    }
    tally.within(rest.approximate(), -room, room, "remainder of quotients", col, row);
    tally.expect(high(col, row) + low(col, row) == high(col, row), "rounding of quotients", col, row);
  });
  return {s.call(sums, index, units, divisors_high, divisors_low).into(high, low), compare};
}

}  // namespace

Recipe recipes::aggregate() { return {aggregate_case, {{{2048, 8, 64}}, {{1024, 128, 1024}}}}; }
Recipe recipes::move_rows() { return {move_case, {{{512, 128, 64}}}}; }
Recipe recipes::assign_aggregate() { return {fused_case, {{{1024, 3, 4}}, {{1024, 2, 16}}}}; }
Recipe recipes::score() { return {score_case, {{{2048}}}}; }
Recipe recipes::quotients() { return {quotients_case, {{{128, 128}}, {{64, 8}}}}; }

}  // namespace nearkit::check
