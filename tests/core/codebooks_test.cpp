#include "fixture.h"
#include "jobs/codebooks/slices.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(Codebooks);

Table slice_of(const Table& table, int64_t slice, int64_t width) {
  Table part{table.rows, width};
  for (int64_t row = 0; row < table.rows; ++row) {
    part.values.insert(part.values.end(), &table(row, slice * width), &table(row, slice * width) + width);
  }
  return part;
}

TEST_P(Codebooks, EachSliceHasTheBitsOfKMeansAndTheOraclesCodes) {
  for (int seed = 0; seed < scaled(40) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const int64_t subspaces = dice.between(1, 5), width = dice.one_of({1, 2, 3, 8, 16, 17, 40});
    const int64_t rows = dice.one_of({1, 33, 300, 700}), k = std::min<int64_t>(dice.one_of({1, 5, 70, 257}), rows);
    const auto type = static_cast<ElementType>(dice.between(0, kElementTypes - 1));
    const Table data =
        representable(make_table(dice, static_cast<Pattern>(seed % kPatterns), rows, subspaces * width), type);
    const Stored stored(data, type, static_cast<Layout>(dice.between(0, kLayouts - 1)));
    const std::vector<double> weights = seed % 3 == 0 ? std::vector<double>(rows, 0.5) : std::vector<double>();
    const Init init = seed % 4 == 0 && k < 70 ? Init::kmeans_plusplus : Init::random;
    const Execution on_target = execution(static_cast<int>(dice.between(1, 3)));

    const CodebookResult books =
        train_codebooks(stored.view(), subspaces, k,
                        {.init = init, .max_iter = 3, .weights = weights, .seed = 5, .execution = on_target});
    std::vector<uint16_t> codes(rows * subspaces);
    encode(stored.view(), books.centers, subspaces, codes, {on_target});
    for (int64_t slice = 0; slice < subspaces; ++slice) {
      const KMeansResult alone = fit(detail::slice_of(stored.view(), slice, width), k,
                                     {.init = init, .max_iter = 3, .weights = weights, .seed = 5});
      EXPECT_TRUE(std::ranges::equal(std::span(books.centers.values).subspan(slice * k * width, k * width),
                                     alone.centers.values));
      EXPECT_EQ(std::pair(books.inertias[slice], books.iterations[slice]), std::pair(alone.inertia, alone.iterations));
      std::vector<int32_t> labels(rows);
      for (int64_t row = 0; row < rows; ++row) labels[row] = codes[row * subspaces + slice];
      EXPECT_TRUE(same(labels, oracle::assign(slice_of(data, slice, width), alone.centers).labels));
    }
  }
}

TEST_P(Codebooks, RowsOfAnyScaleAreEncoded) {
  for (const int64_t width : {4, 20}) {
    const Table centers = make_table(1, Pattern::noise, 100, width);
    for (const double scale : {0.0, 1e-200, 1e6, 1e100}) {
      Table data = make_table(2, Pattern::noise, 40, width);
      for (double& value : data.values) value *= scale;
      std::vector<uint8_t> codes(40);
      encode(data, centers, 1, codes, {execution()});
      EXPECT_TRUE(std::ranges::equal(codes, oracle::assign(data, centers).labels)) << scale;
    }
  }
}

TEST(Codebook, WarnsOfSlicesAndRefusesBadInput) {
  Table data{3, 4, {1, 2, 0, 0, 3, 4, 0, 0, 5, 6, 0, 0}};
  const CodebookResult books = train_codebooks(data, 2, 2);
  EXPECT_EQ(books.warnings,
            std::vector<std::string>{
                "subspace 1: the data has only 1 distinct row with weight, so 1 of the 2 clusters is empty"});
  EXPECT_EQ(message_of([&] { train_codebooks(data, 3, 2); }),
            "subspaces is 3, but must divide the number of columns, 4");
  EXPECT_EQ(message_of([&] { train_codebooks(data, 2); }), "k is 256, but must be from 1 to the number of rows, 3");
  EXPECT_EQ(message_of([&] { train_codebooks(data, 2, 2, {.max_iter = -1}); }),
            "max_iter is -1, but must be at least 0");
  EXPECT_TRUE(message_of([&] {
                train_codebooks(data, 2, 2, {.execution = {.memory = 99}});
              }).starts_with("the memory limit is 99"));

  std::vector<uint8_t> codes(6);
  const auto refusal = [&](const Table& centers) { return message_of([&] { encode(data, centers, 2, codes); }); };
  EXPECT_EQ(refusal(data), "centers: there are 4 columns, but a slice of the data has 2");
  EXPECT_EQ(refusal(first_rows(books.centers, 3)), "centers: 3 rows cannot be shared equally among 2 subspaces");
  EXPECT_EQ(refusal(make_table(1, Pattern::noise, 514, 2)),
            "centers: a subspace has 257, which codes of 8 bits cannot tell apart");
  data(2, 3) = NAN;
  EXPECT_EQ(refusal(books.centers), "data: row 2, column 3 is NaN");
  EXPECT_EQ(message_of([&] { train_codebooks(data, 2, 2); }), "data: row 2, column 3 is NaN");
  codes.pop_back();
  EXPECT_EQ(refusal(books.centers), "codes: there is room for 5 values, but the result has 6");
}

}  // namespace
}  // namespace nearkit::test
