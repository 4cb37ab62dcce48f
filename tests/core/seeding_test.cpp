#include "jobs/kmeans/seeding/seeding.h"

#include <cmath>
#include <map>
#include <set>

#include "fixture.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(Seeding);
NEARKIT_CPU_SUITE(D2Sampler);

using Values = std::vector<double>;

size_t distinct_rows(const Table& table) {
  std::set<Values> rows;
  for (int64_t i = 0; i < table.rows; ++i) rows.emplace(&table(i, 0), &table(i, 0) + table.cols);
  return rows.size();
}

TEST_P(Seeding, SeedsAreDistinctRowsWithWeight) {
  for (const Init init : {Init::kmeans_plusplus, Init::random}) {
    for (const int64_t cols : {2, 20}) {
      for (const Pattern pattern : {Pattern::few_rows, Pattern::outlier, Pattern::heavy_tails, Pattern::offset}) {
        Dice dice(cols + static_cast<int>(pattern));
        const Table data = make_table(dice, pattern, 2100, cols);
        const Values weights = make_weights(dice, data.rows);
        const int64_t k = pattern == Pattern::few_rows ? 7 : 40;
        const Table seeds = fit(data, k, {.init = init, .max_iter = 0, .weights = weights}).centers;
        EXPECT_EQ(distinct_rows(seeds), k);
        const AssignResult nearest = oracle::assign(data, seeds);
        std::set<int32_t> on_rows;
        for (int64_t i = 0; i < data.rows; ++i) {
          if (nearest.distances[i] == 0 && weights[i] > 0) on_rows.insert(nearest.labels[i]);
        }
        EXPECT_EQ(on_rows.size(), k);
      }
    }
  }
}

TEST_P(Seeding, AWeightlessRowIsNeverASeed) {
  const Values weights{1, 1, 0};
  for (const Init init : {Init::kmeans_plusplus, Init::random}) {
    for (uint64_t seed = 0; seed < 20; ++seed) {
      const KMeansResult result = fit(column({0, 4, 1000}), 2, {.init = init, .weights = weights, .seed = seed});
      EXPECT_EQ(sorted(result.centers.values), (Values{0, 4}));
      EXPECT_EQ(result.iterations, 0);
    }
  }
}

TEST_P(Seeding, RareRowsAreFound) {
  Table data = column(Values(20'000));
  data(777, 0) = 1e-100;
  data(19'999, 0) = 1e100;
  for (const Init init : {Init::kmeans_plusplus, Init::random}) {
    EXPECT_EQ(sorted(fit(data, 3, {.init = init, .max_iter = 0}).centers.values), (Values{0, 1e-100, 1e100}));
  }
}

TEST_P(Seeding, PairsOfSeedsHaveTheirProbabilities) {
  const Values rows{0, 1, 3, 4.5}, weights{1, 2, 4, 1};
  const auto trials = static_cast<double>(scaled(2400));
  for (const Init init : {Init::kmeans_plusplus, Init::random}) {
    std::map<Values, int> seen;
    for (uint64_t seed = 0; static_cast<double>(seed) < trials; ++seed) {
      ++seen[fit(column(rows), 2, {.init = init, .candidates = 1, .max_iter = 0, .weights = weights, .seed = seed})
                 .centers.values];
    }
    for (int first = 0; first < 4; ++first) {
      const auto odds = [&](int i) {
        const double square = (rows[i] - rows[first]) * (rows[i] - rows[first]);
        return weights[i] * (init == Init::random && square > 0 ? 1 : square);
      };
      for (int second = 0; second < 4; ++second) {
        const double p = weights[first] / 8 * odds(second) / (odds(0) + odds(1) + odds(2) + odds(3));
        const Values pair{rows[first], rows[second]};
        EXPECT_NEAR(seen[pair], p * trials, 4 * std::sqrt(trials * p * (1 - p))) << first << ", " << second;
      }
    }
  }
}

TEST_P(Seeding, RowsDrawnAheadHaveTheProbabilitiesOfTheirRound) {
  // Eight heavy rows are the first seeds. The next two come from one pool, drawn before either was a seed.
  Values rows{2, 3, 5, 5.5}, weights{4, 2, 1, 1};
  for (int i = 0; i < 8; ++i) {
    rows.push_back(-100.0 * i);
    weights.push_back(1e9);
  }
  const auto trials = static_cast<double>(scaled(2400));
  std::map<Values, int> seen;
  for (uint64_t seed = 0; static_cast<double>(seed) < trials; ++seed) {
    const Table seeds =
        fit(column(rows), 10, {.candidates = 1, .max_iter = 0, .weights = weights, .seed = seed}).centers;
    ++seen[{seeds(8, 0), seeds(9, 0)}];
  }
  const auto probability = [&](int i, double other_seed) {
    const auto odds = [&](int j) {
      return weights[j] * std::pow(std::min(rows[j], std::abs(rows[j] - other_seed)), 2);
    };
    return odds(i) / (odds(0) + odds(1) + odds(2) + odds(3));
  };
  for (int first = 0; first < 4; ++first) {
    for (int second = 0; second < 4; ++second) {
      const double p = probability(first, 0) * probability(second, rows[first]);
      const Values pair{rows[first], rows[second]};
      EXPECT_NEAR(seen[pair], p * trials, 4 * std::sqrt(trials * p * (1 - p))) << first << ", " << second;
    }
  }
}

TEST_P(Seeding, TheBestCandidateIsKept) {
  // The first seed is the heavy row. Of the others, which 32 draws all but surely include, 11 leaves the least.
  const Values weights{1e9, 1, 1, 1};
  for (const int64_t cols : {1, 20}) {
    Table data{4, cols, Values(4 * cols)};
    for (int i = 1; i < 4; ++i) data(i, 0) = 9 + i;
    for (uint64_t seed = 0; seed < 20; ++seed) {
      EXPECT_EQ(fit(data, 2, {.candidates = 32, .max_iter = 0, .weights = weights, .seed = seed}).centers(1, 0), 11);
    }
  }
}

TEST_P(Seeding, TheDefaultIsTwoPlusTheLogarithmOfK) {
  const Table data = make_table(1, Pattern::noise, 300, 2);
  const auto seeds = [&](int candidates) { return fit(data, 21, {.candidates = candidates, .max_iter = 0}).centers; };
  EXPECT_EQ(seeds(0), seeds(5));
  EXPECT_NE(seeds(0), seeds(4));
}

TEST(Candidates, StepUpAtThePowersOfE) {
  EXPECT_EQ(detail::default_candidates(1), 2);
  for (int power = 1; power <= 20; ++power) {
    const auto below = static_cast<int64_t>(std::exp(power));
    EXPECT_EQ(detail::default_candidates(below), power + 1);
    EXPECT_EQ(detail::default_candidates(below + 1), power + 2);
  }
}

TEST_P(D2Sampler, TheExtremeDrawsGiveRowsWithWeightAndDistance) {
  const Table data = column(Values(5000));
  Values weights(5000, 1);
  std::fill_n(weights.begin(), 100, 0);
  std::fill_n(weights.rbegin(), 70, 0);
  const Execution on_target = execution();
  detail::Context context(on_target, "test");
  detail::Ranks alone;
  const detail::Dataset dataset = detail::make_dataset(context, data, Metric::l2, weights);
  for (const int block_rows : {64, 1024, 2048}) {
    for (const double distance : {1e-300, 1.0, 1e300}) {
      detail::D2Sampler sampler(context, alone, dataset, block_rows);
      sampler.fill(distance);
      std::fill_n(sampler.distances() + 100, 30, 0);
      std::fill_n(sampler.distances() + 4900, 30, 0);
      sampler.recount();
      const auto draws = sampler.draw(std::array{UINT64_MAX, uint64_t{0}, uint64_t{1} << 63, uint64_t{0}});
      EXPECT_EQ((std::array{draws[0].row, draws[1].row, draws[2].row, draws[3].row}),
                (std::array<int64_t, 4>{4899, 130, 2515, 130}));
    }
  }
}

}  // namespace
}  // namespace nearkit::test
