#include <fstream>

#include "data/hash.h"
#include "scale.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(Resuming);

using States = std::vector<std::string>;

KMeansOptions saving_to(States& states, KMeansOptions options) {
  options.checkpoint.save = [&states](std::string_view state) { states.emplace_back(state); };
  options.checkpoint.every_seconds = 0;
  return options;
}

KMeansOptions resuming(const std::string& state, KMeansOptions options) {
  options.checkpoint.saved = state;
  return options;
}

/// The fit of which tests/core/checkpoints keeps two states.
class KeptFit : public testing::Test {
 protected:
  static constexpr int64_t kCenters = 12;

  [[nodiscard]] std::string refusal(const std::string& state) const {
    return message_of([&] { kmeans(data_, kCenters, resuming(state, options_)); });
  }

  static std::string kept(const std::string& name) {
    std::ifstream file(NEARKIT_KEPT_CHECKPOINTS "/" + name, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  static Table kept_data() {
    Table data{400, 2};
    for (int i = 0; i < 800; ++i) data.values.push_back(i * i * i % 1009 / 7.0);
    return data;
  }

  Table data_ = kept_data();
  KMeansOptions options_{.n_init = 2, .seed = 7};
};

TEST_P(Resuming, FromAnyStateGivesTheSameBitsAndTheSameLaterStates) {
  Dice dice(3);
  for_problems(24, 500'000, [&](const Problem& problem) {
    KMeansOptions options = options_for(problem, dice);
    options.execution.target = GetParam();
    const MatrixView& data = problem.stored.view();
    const int64_t k = problem.centers.rows;
    States states;
    const KMeansResult expected = kmeans(data, k, options);
    expect_same_fit(kmeans(data, k, saving_to(states, options)), expected);
    for (const int64_t at : {dice.between(0, std::ssize(states) - 1), std::max<int64_t>(std::ssize(states) - 3, 0),
                             std::ssize(states) - 1}) {
      States later;
      const KMeansResult actual = kmeans(data, k, saving_to(later, resuming(states[at], options)));
      expect_same_fit(actual, expected);
      EXPECT_EQ(actual.warnings, expected.warnings);
      // An iteration's state is offered once more, and no earlier one is.
      ASSERT_LE(std::ssize(later), std::ssize(states) - at);
      EXPECT_TRUE(std::equal(later.rbegin(), later.rend(), states.rbegin())) << "from state " << at;
    }
  });
}

TEST_F(KeptFit, EveryStateResumesInMemoryStreamedAndOnRanks) {
  States states, from_ranks;
  const KMeansResult expected = kmeans(data_, kCenters, saving_to(states, options_));
  ASSERT_GT(states.size(), 2 * kCenters);
  fit_on_ranks(data_, {0, 0, 150, 400}, kCenters, saving_to(from_ranks, options_), 64);
  EXPECT_TRUE(from_ranks == states);
  for (const std::string& state : states) {
    ViewSource source(data_);
    const KMeansOptions options = resuming(state, options_);
    for (const KMeansResult& actual : {kmeans(data_, kCenters, options), kmeans(source, kCenters, options),
                                       fit_on_ranks(data_, {0, 250, 400}, kCenters, options, 64)}) {
      ASSERT_EQ(actual.centers, expected.centers);
      ASSERT_EQ(actual.scores, expected.scores);
      ASSERT_EQ(actual.labels, expected.labels);
    }
  }
}

TEST_F(KeptFit, Version1StillResumes) {
  const KMeansResult expected = kmeans(data_, kCenters, options_);
  for (const std::string stage : {"seeding", "iterating"}) {
    KMeansOptions options = resuming(kept(stage + "_1.checkpoint"), options_);
    int64_t first_step = -1;
    options.execution.progress = [&](const Progress& progress) {
      // The first start is replayed from its last iteration, before the second goes on.
      if (progress.stage == stage && (first_step < 0 || progress.done < first_step)) first_step = progress.done;
      return true;
    };
    const KMeansResult actual = kmeans(data_, kCenters, options);
    EXPECT_EQ(first_step, stage == "seeding" ? 9 : 2);
    EXPECT_EQ(actual.centers, expected.centers);
    EXPECT_EQ(actual.scores, expected.scores);
  }
}

TEST_F(KeptFit, OnlyTheEndIsSavedWithinTheInterval) {
  States states;
  KMeansOptions options = saving_to(states, options_);
  options.checkpoint.every_seconds = 1e9;
  kmeans(data_, kCenters, options);
  EXPECT_EQ(states.size(), 1);
  options.checkpoint.every_seconds = NAN;
  EXPECT_THROW(kmeans(data_, kCenters, options), InvalidInput);
}

TEST_F(KeptFit, OtherOptionsAreRefused) {
  const std::string state = kept("iterating_1.checkpoint"),
                    refused =
                        "checkpoint: it is from a fit with other options; repeat those, or delete it to start again";
  EXPECT_EQ(message_of([&] { kmeans(data_, kCenters + 1, resuming(state, options_)); }), refused);
  const Table start = first_rows(data_, kCenters);
  std::vector<KMeansOptions> others(9, options_);
  others[0].init = Init::random;
  others[1].initial_centers = start;
  others[2].candidates = 1;
  others[3].n_init = 3;
  others[4].max_iter = 99;
  others[5].min_improvement = 0;
  others[6].tol = 1e-9;
  others[7].seed = 8;
  others[8].metric = Metric::cosine;
  for (const KMeansOptions& other : others) {
    options_ = other;
    EXPECT_EQ(refusal(state), refused);
  }
}

TEST_F(KeptFit, OtherDataIsRefused) {
  const std::string state = kept("iterating_1.checkpoint");
  const Table original = data_;
  const std::vector<double> weights(400, 2);
  const std::vector<std::function<void()>> changes{
      [&] { data_(399, 1) = std::nextafter(data_(399, 1), 0); }, [&] { std::swap(data_(5, 0), data_(5, 1)); },
      [&] { std::swap_ranges(&data_(0, 0), &data_(1, 0), &data_(1, 0)); }, [&] { data_ = first_rows(original, 399); },
      [&] { options_.weights = weights; }};
  for (const auto& change : changes) {
    data_ = original;
    change();
    EXPECT_EQ(refusal(state), "checkpoint: it is from a fit of other data or weights");
  }
}

TEST_F(KeptFit, DamageIsRefused) {
  const std::string state = kept("seeding_1.checkpoint");
  EXPECT_EQ(refusal("x,y\n1,2\n"), "checkpoint: it is not a checkpoint of nearkit");
  std::string newer = state;
  newer[16] = 2;
  EXPECT_EQ(refusal(newer), "checkpoint: it has version 2, and this nearkit reads up to 1");
  for (size_t at = 24; at < state.size(); at += 7) {
    std::string flipped = state;
    flipped[at] ^= 4;
    ASSERT_EQ(refusal(flipped), "checkpoint: it is damaged") << at;
    ASSERT_EQ(refusal(state.substr(0, at - 8)), "checkpoint: it is damaged") << at;
  }
}

TEST_F(KeptFit, AStateWithoutCentersHoldsNothingElse) {
  const auto with_checksum = [](std::string state) {
    state.resize(state.size() - 8);
    const uint64_t checksum = detail::hash_bytes(state.data(), state.size());
    return state.append(reinterpret_cast<const char*>(&checksum), 8);
  };
  // The running start's centers are their rows, their columns, the number of their values, and those.
  constexpr size_t kCentersAt = 672, kValueBytes = kCenters * 2 * 8;
  std::string state = kept("iterating_1.checkpoint");
  ASSERT_EQ(with_checksum(state), state);
  ASSERT_EQ(state[kCentersAt], kCenters);

  state[kCentersAt] = 0;
  EXPECT_EQ(refusal(with_checksum(state)), "checkpoint: it is damaged") << "with values";
  state.replace(kCentersAt, 3 * 8 + kValueBytes, 3 * 8, '\0');
  EXPECT_EQ(refusal(with_checksum(state)), "checkpoint: it is damaged") << "with scores and touched clusters";
}

}  // namespace
}  // namespace nearkit::test
