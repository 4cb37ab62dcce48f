// nearkit/io.h as release 0.1 has it.
#include "nearkit/io.h"

#include <gtest/gtest.h>

#include "caller.h"
#include "nearkit/error.h"
#include "test_files.h"

namespace nearkit::test {
namespace {

class Files : public testing::Test {
  ScratchFolder folder_;
};

TEST_F(Files, Models) {
  // A caller's visitor has a case for each of these, so even one more would break it.
  static_assert(std::is_same_v<io::Model, std::variant<KMeansModel, PerLabelModel>>);
  io::save_model("clusters.npz", KMeansModel{.centers = two_centers(), .metric = Metric::l2});
  EXPECT_EQ(std::get<KMeansModel>(returns<io::Model>(io::load_model("clusters.npz"))).centers.values,
            two_centers().values);
  io::save_model(std::string("classifier.npz"), PerLabelModel{{3, 7}, {0, 1, 2}, two_centers()});
  EXPECT_EQ(std::get<PerLabelModel>(io::load_model("classifier.npz")).labels, (Int64s{3, 7}));
  write_file("other.npz", "not a model");
  EXPECT_THROW(io::load_model("other.npz"), InvalidInput);
}

TEST_F(Files, OpenRows) {
  write_file("rows.npy", npy("<f8", "(4, 2)", raw(four_rows().values)));
  const auto source = returns<std::unique_ptr<RowSource>>(io::open_rows("rows.npy"));
  EXPECT_EQ(returns<int64_t>(source->rows()), 4);
  EXPECT_EQ(returns<int64_t>(source->cols()), 2);
  EXPECT_EQ(returns<ElementType>(source->type()), ElementType::float64);
  Reals last(2);
  source->read(3, 1, last.data());
  EXPECT_EQ(last, (Reals{10, 2}));
  EXPECT_EQ(kmeans(*source, 2).inertia, 4);
}

TEST_F(Files, CheckpointFile) {
  EXPECT_TRUE(returns<Checkpoint>(io::checkpoint_file("state")).saved.empty());
  EXPECT_EQ(kmeans(four_rows(), 2, {.checkpoint = io::checkpoint_file("state")}).inertia, 4);
  EXPECT_FALSE(io::checkpoint_file("state").saved.empty());
}

}  // namespace
}  // namespace nearkit::test
