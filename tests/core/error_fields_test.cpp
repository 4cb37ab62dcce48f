// What a program can learn of an error or a warning without reading its text.
#include "data/parts/chunks.h"
#include "runtime/warning.h"
#include "scale.h"

namespace nearkit::test {
namespace {

using detail::text;
using enum ErrorKind;

static_assert(std::is_nothrow_copy_constructible_v<InvalidInput> && std::is_nothrow_copy_assignable_v<InvalidInput>);

/// A copy that outlives the exception.
template <class E = InvalidInput>
E error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const E& error) {
    return error;
  }
  throw std::logic_error("nothing was thrown");
}

/// Such as "data 3 1", with -1 for none.
std::string place_of(const std::function<void()>& call) {
  const InvalidInput error = error_of(call);
  EXPECT_EQ(error.kind(), invalid_input);
  EXPECT_EQ(error.needed_bytes(), 0);
  return text(error.argument(), " ", error.row().value_or(-1), " ", error.column().value_or(-1));
}

TEST(ErrorFields, AMessageAloneGivesTheKindOfItsClass) {
  EXPECT_EQ(Error("a").kind(), failure);
  EXPECT_EQ(Cancelled(std::string("a")).kind(), cancelled);
  EXPECT_EQ(place_of([] { throw InvalidInput("data: row 3, column 1 is NaN"); }), " -1 -1");
  const auto stop = [](const Progress&) { return false; };
  EXPECT_EQ(error_of<Cancelled>([&] { kmeans(column({1, 2}), 1, {.execution = {.progress = stop}}); }).kind(),
            cancelled);
}

TEST(ErrorFields, EveryJobNamesItsPlace) {
  const Table good{2, 2, {0, 1, 2, 3}}, bad{2, 2, {0, 1, NAN, 3}};
  const std::vector<double> negative{1, -1};
  EXPECT_EQ(place_of([&] { kmeans(bad, 1); }), "data 1 0");
  EXPECT_EQ(place_of([&] { kmeans(good, 3); }), "k -1 -1");
  EXPECT_EQ(place_of([&] { kmeans(good, 1, {.tol = -1}); }), "tol -1 -1");
  EXPECT_EQ(place_of([&] { kmeans(good, 1, {.weights = negative}); }), "weights 1 -1");
  EXPECT_EQ(place_of([&] { kmeans(good, 1, {.execution = {.target = "abacus"}}); }), "target -1 -1");
  EXPECT_EQ(place_of([&] { assign(good, bad); }), "centers 1 0");
  EXPECT_EQ(place_of([&] { aggregate(good, std::vector{0, 5}, 2); }), "labels 1 -1");
  EXPECT_EQ(place_of([&] { nearest(good, bad); }), "queries 1 0");
  EXPECT_EQ(place_of([&] { predict(KMeansModel{.centers = bad}, good); }), "model 1 0");
  EXPECT_EQ(place_of([&] { interpolate(Table{1, 2, {0, 91}}, column({1}), good, {.lonlat = true}); }), "points 0 1");
  EXPECT_EQ(place_of([&] { interpolate(good, column({1, INFINITY}), good); }), "values 1 -1");
  EXPECT_EQ(place_of([&] { quantize({nullptr, 1, 1, 3}, 2); }), "image -1 -1");
  EXPECT_EQ(place_of([&] { kl_divergence({good.values.data(), {2, 1, 2}}, {bad.values.data(), {2, 1, 2}}); }),
            "reference 1 0");
  std::vector<double> sums(2);
  EXPECT_EQ(place_of([&] { inclusive_scan(std::vector{1e308, 1e308}, sums); }), "values 1 -1");
}

TEST(ErrorFields, RowsCountThroughAStream) {
  Table data{20'000, 64, std::vector<double>(20'000 * 64)};
  data(19'000, 5) = NAN;
  const Table one{1, 64, std::vector<double>(64)};
  ViewSource source(data);
  EXPECT_EQ(place_of([&] { kmeans(source, 2); }), "data 19000 5");
  EXPECT_EQ(place_of([&] { nearest(source, one); }), "base 19000 5");
  EXPECT_EQ(place_of([&] { predict(KMeansModel{.centers = one}, source); }), "data 19000 5");
  EXPECT_GT(source.reads, 3);
}

TEST(ErrorFields, AllRanksGetThem) {
  Table data{30, 2, std::vector<double>(60)};
  const auto errors = [&](int64_t memory_of_last) {
    return ThreadRanks::run(3, [&](ThreadRanks& ranks) {
      const Execution execution{.threads = 1, .memory = ranks.rank() == 2 ? memory_of_last : 0};
      detail::kmeans(ranks, detail::row_range(data, 10 * ranks.rank(), 10), 1, {.execution = execution});
    });
  };
  for (const std::exception_ptr& thrown : errors(1)) {
    const InvalidInput error = error_of([&] { std::rethrow_exception(thrown); });
    EXPECT_EQ(error.kind(), memory_limit);
    EXPECT_GT(error.needed_bytes(), 1);
  }
  data(25, 0) = NAN;
  for (const std::exception_ptr& thrown : errors(0))
    EXPECT_EQ(place_of([&] { std::rethrow_exception(thrown); }), "data 25 0");
}

TEST(ErrorFields, TheBytesNeededAreTheLeastLimitThatPasses) {
  const Table data = make_table(1, Pattern::noise, 100, 2);
  const auto run = [&](int64_t memory) { assign(data, data, {.execution = {.threads = 1, .memory = memory}}); };
  const InvalidInput error = error_of([&] { run(1); });
  EXPECT_EQ(error.kind(), memory_limit);
  EXPECT_EQ(error.argument(), "memory");
  EXPECT_THROW(run(error.needed_bytes() - 1), InvalidInput);
  EXPECT_NO_THROW(run(error.needed_bytes()));
}

TEST(ErrorFields, OnADeviceOnlyTheCallersLimitIsAMemoryLimit) {
  detail::DeviceInfo device;
  device.memory = device.largest_allocation = 1 << 20;
  detail::Footprint needs{};
  needs.fixed = 1 << 21;
  const InvalidInput error = error_of([&] { detail::plan_chunks(device, device.memory, 1000, 10, needs); });
  EXPECT_EQ(error.kind(), memory_limit);
  EXPECT_GE(error.needed_bytes(), needs.fixed);
  EXPECT_THROW(detail::plan_chunks(device, device.memory, 0, 10, needs), Error);
  EXPECT_EQ(error_of<Error>([&] { detail::plan_chunks(device, device.memory, 0, 10, needs); }).needed_bytes(), 0);
}

TEST(ErrorFields, ARefusalOfAPartOfTheLimitCountsTheRest) {
  const auto inner = [] { detail::refuse_memory(100, 130); };
  EXPECT_EQ(error_of([&] { detail::within_limit(1000, inner); }).needed_bytes(), 1030);
}

TEST(WarningFields, AWordingGetsKindArgumentAndLabel) {
  const auto fit = [] { return train(column({1, 2, 3}), std::vector{4, 4, 70}, 2).warnings; };
  {
    const detail::Wording wording([](const detail::Warning& warning) {
      return detail::text(warning.place.argument, "/", warning.place.label.value_or(-1), "/", warning.few_clusters);
    });
    EXPECT_EQ(fit(), std::vector<std::string>{"labels/70/1"});
    EXPECT_EQ(kmeans(column({1, 1}), 2, {.n_init = 3}).warnings, std::vector<std::string>{"/-1/1"});
    const detail::Wording silence([](const detail::Warning&) { return ""; });
    EXPECT_TRUE(fit().empty());
  }
  EXPECT_TRUE(fit().at(0).starts_with("labels: label 70 "));
}

}  // namespace
}  // namespace nearkit::test
