#include <filesystem>
#include <fstream>

#include "fixture.h"
#include "test_files.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(IndexFile);

void expect_oracle(const SearchIndex& index, const Table& base, Metric metric) {
  const Table queries = first_rows(base, 9);
  const int64_t k = std::min<int64_t>(3, base.rows);
  const NearestResult found = index.search(queries, {.k = k}), expected = oracle::nearest(base, queries, k, metric);
  EXPECT_EQ(found.indices, expected.indices);
  EXPECT_EQ(found.distances, expected.distances);
}

TEST_P(IndexFile, OpensOnItsOwnTargetAndOnAnother) {
  const ScratchFolder folder;
  for_problems(24, 200'000, [](const Problem& p) {
    if (p.data.rows < 9) return;
    SearchIndex(p.stored.view(), {p.metric, execution(p.threads)}).save("index");
    expect_oracle(SearchIndex::load("index", execution(2)), p.data, p.metric);
    expect_oracle(SearchIndex::load("index", {.target = "baseline"}), p.data, p.metric);
  });
}

TEST_P(IndexFile, UnderALimitIsUsedWhereItLiesAndOutlivesItsName) {
  const ScratchFolder folder;
  const Table base = make_table(1, Pattern::noise, 900, 40);
  SearchIndex(base, {.execution = execution()}).save("index");
  Execution frugal = execution(1);
  frugal.memory = 1000;
  const SearchIndex index = SearchIndex::load("index", frugal);
  const std::string bytes = read_file("index");
  index.save("index");
  EXPECT_EQ(read_file("index"), bytes);
  std::filesystem::remove("index");
  expect_oracle(index, base, Metric::l2);
}

TEST_P(IndexFile, WritingIntoItChangesNoAnswer) {
  const ScratchFolder folder;
  const Table base = make_table(1, Pattern::noise, 900, 40);
  for (const int64_t rows : {900, 20}) {
    SearchIndex(base, {.execution = execution()}).save("index");
    SearchIndex(make_table(2, Pattern::noise, rows, 40), {.execution = execution()}).save("other");
    // The clock of a file system may stand still for longer than this test takes.
    std::filesystem::last_write_time("index", std::filesystem::last_write_time("index") - std::chrono::seconds(1));
    const SearchIndex copied = SearchIndex::load("index", execution());
    const SearchIndex mapped = SearchIndex::load("index", {.threads = 1, .target = GetParam(), .memory = 1000});
    Searcher searcher(mapped);
    std::ofstream("index") << read_file("other");

    expect_oracle(copied, base, Metric::l2);
    std::vector<int64_t> indices(base.rows);
    for (const std::function<void()>& use : std::initializer_list<std::function<void()>>{
             [&] { (void)mapped.search(base); }, [&] { (void)mapped.within(base, 1); }, [&] { mapped.save("again"); },
             [&] { searcher.run(base, indices); }}) {
      EXPECT_TRUE(message_of<Error>(use).ends_with("the mapped index: the file changed while it was being read"));
    }
  }
}

TEST_P(IndexFile, Version1StillOpens) {
  const SearchIndex index = SearchIndex::load(NEARKIT_KEPT_INDEXES "/version_1.index", execution());
  Table base{40, 18, std::vector<double>(720)};
  for (int i = 0; i < 720; ++i) base.values[i] = i * i % 251;
  expect_oracle(index, base, Metric::cosine);
  EXPECT_EQ(index.column_names().at(17), "c17");
}

TEST_P(IndexFile, Version2StillOpens) {
  const SearchIndex index = SearchIndex::load(NEARKIT_KEPT_INDEXES "/version_2.index", execution());
  Table base{40, 18, std::vector<double>(720)};
  for (int i = 0; i < 720; ++i) base.values[i] = i * i % 251 - 100;
  expect_oracle(index, base, Metric::cosine);
  ASSERT_EQ(index.base().type(), ElementType::float32);
  EXPECT_TRUE(std::ranges::equal(std::span(static_cast<const float*>(index.base().data()), 720), base.values));
}

TEST(IndexFiles, KeepANarrowType) {
  const ScratchFolder folder;
  const std::string target = targets().front().name;
  for (const ElementType type : {ElementType::float16, ElementType::bfloat16, ElementType::int8, ElementType::uint8}) {
    const Stored rows(representable(make_table(1, Pattern::noise, 2048, 128), type), type, Layout::transposed);
    const int64_t values = int64_t{2048} * 128, input = values * element_size(type);
    // Without 8-bit dot products, the packed copy has two bytes a value.
    SearchIndex(rows.view(), {Metric::cosine, {.target = target, .memory = input + 4 * values}}).save("index");
    EXPECT_LE(std::ssize(read_file("index")), input + 17 * values / 8);
  }
}

TEST(IndexFiles, NameWhatIsWrongWithThem) {
  const ScratchFolder folder;
  SearchIndex(make_table(1, Pattern::noise, 16, 2), {Metric::dot, {}, {"x", "y"}}).save("good");
  const std::string good = read_file("good");
  const auto refusal = [](const std::string& bytes) {
    write_file("bad", bytes);
    return message_of([] { (void)SearchIndex::load("bad"); });
  };
  EXPECT_EQ(refusal(""), "bad: this is not an index of nearkit");
  EXPECT_EQ(refusal(good.substr(0, 50)), "bad: the index is truncated");
  EXPECT_EQ(refusal(good.substr(0, good.size() - 1)), "bad: the index is truncated");
  EXPECT_EQ(refusal(good + "x"), "bad: the index is damaged");
  EXPECT_EQ(refusal(std::string(good).replace(16, 1, "\3")),
            "bad: the index has version 3, and this nearkit reads up to 2");
  // The header, a name, the rows and the packed copy.
  for (size_t at = 0; at < 500; at += at == 136 ? 64 : 1) {
    std::string changed = good;
    changed[at] ^= 0x40;
    EXPECT_TRUE(refusal(changed).starts_with("bad: th")) << at;
  }
  EXPECT_EQ(message_of<Error>([] { (void)SearchIndex::load("none"); }), "none: cannot open: No such file or directory");
  EXPECT_EQ(message_of<Error>([] { SearchIndex::load("good").save("no/folder"); }),
            "no/folder: cannot write: No such file or directory");
  EXPECT_EQ(message_of([] { SearchIndex(column({1}), {.column_names = {"x", "y"}}); }),
            "column_names: there are 2 names, but the base has 1 columns");
}

}  // namespace
}  // namespace nearkit::test
