#include <gtest/gtest.h>

#include <cmath>
#include <tuple>

#include "files/output_set.h"
#include "io/archive.h"
#include "nearkit/error.h"
#include "nearkit/io.h"
#include "test_files.h"

namespace nearkit::test {
namespace {

/// Files of each version, which must load for good. One is from numpy.savez_compressed, and nearkit wrote the others.
std::string kept(const std::string& name) { return NEARKIT_KEPT_MODELS "/" + name; }

auto fields(const KMeansModel& m) {
  return std::tuple(m.centers, m.metric, m.counts, m.score, m.column_names, m.means, m.scales);
}
auto fields(const PerLabelModel& m) {
  return std::tuple(m.labels, m.offsets, m.centers, m.counts, m.scores, m.label_names, m.column_names);
}

template <class Model>
bool holds(const std::string& path, const Model& model) {
  return fields(std::get<Model>(io::load_model(path))) == fields(model);
}

class ModelFile : public testing::Test {
 protected:
  static std::string refusal() {
    try {
      io::load_model("m.npz");
    } catch (const InvalidInput& error) {
      return error.what();
    }
    return "no error";
  }

  ScratchFolder folder_;
  Matrix<double> centers_{3, 2, {0, 0.5, 10, 1, 12, 1}};
  PerLabelModel classifier_{{-5, 7}, {0, 1, 3}, centers_, {2, 1, 1}, {0.25, 0}, {"caf\xc3\xa9", "tea"}, {"x", "y"}};
  KMeansModel clusters_{centers_, Metric::cosine, {2, 1, 1}, 0.125, {"x", "y"}};
};

TEST_F(ModelFile, Version1Loads) {
  EXPECT_TRUE(holds(kept("per_label_1.npz"), classifier_));
  EXPECT_TRUE(holds(kept("per_label_1_numpy.npz"), classifier_));
  EXPECT_TRUE(holds(kept("kmeans_1.npz"), clusters_));
}

TEST_F(ModelFile, KMeansIsSavedAsVersion2WithOrWithoutScales) {
  const KMeansModel standardized{{2, 2, {-1, -1, 1, 1}}, Metric::l2, {1, 1}, 0, {"x", "y"}, {2, 300}, {1, 100}};
  EXPECT_TRUE(holds(kept("kmeans_2.npz"), standardized));
  for (const KMeansModel& model : {standardized, clusters_}) {
    io::save_model("m.npz", model);
    EXPECT_TRUE(holds("m.npz", model));
    const std::array formats{io::ArchiveFormat{"nearkit.kmeans", 2}};
    EXPECT_EQ(io::ArchiveReader(io::load_file("m.npz", io::no_limit), "model", formats).version(), 2);
  }
}

TEST_F(ModelFile, WhatIsSavedLoads) {
  for (const io::Model& model : std::vector<io::Model>{
           classifier_, clusters_, PerLabelModel{{INT64_MIN, INT64_MAX}, {0, 2, 3}, centers_}, KMeansModel{centers_}}) {
    std::visit([](const auto& one) { io::save_model("m.npz", one); }, model);
    EXPECT_TRUE(std::visit([](const auto& one) { return holds("m.npz", one); }, model));
  }
}

TEST_F(ModelFile, EqualModelsAreEqualFiles) {
  io::save_model("a.npz", classifier_);
  io::save_model("b.npz", std::get<PerLabelModel>(io::load_model(kept("per_label_1_numpy.npz"))));
  EXPECT_EQ(read_file("a.npz"), read_file("b.npz"));
}

TEST_F(ModelFile, ABadModelLeavesTheOldFile) {
  io::save_model("m.npz", clusters_);
  classifier_.label_names[0] = "caf\xe9";
  EXPECT_THROW(io::save_model("m.npz", classifier_), InvalidInput);
  EXPECT_THROW(io::save_model("m.npz", KMeansModel{{4, 2, centers_.values}}), InvalidInput);
  EXPECT_TRUE(holds("m.npz", clusters_));
  EXPECT_EQ(list_folder(), Names{"m.npz"});
}

TEST_F(ModelFile, ErrorsSayWhatIsWrong) {
  io::save_model("m.npz", classifier_);
  std::string file = read_file("m.npz");
  file[file.find(raw(centers_.values))] ^= 1;
  write_file("m.npz", file);
  EXPECT_EQ(refusal(), "m.npz: array 'centers': damaged: CRC error");
  write_file("m.npz", file.substr(0, file.size() / 2));
  EXPECT_TRUE(refusal().starts_with("m.npz: damaged: ")) << refusal();

  const auto refusal_of = [&](const io::ArchiveFormat& format, const std::vector<int64_t>& offsets) {
    io::NpzWriter writer = io::start_archive(format);
    writer.add("centers", centers_);
    writer.add("labels", classifier_.labels);
    writer.add("offsets", offsets);
    io::OutputSet outputs;
    outputs.add("m.npz", [&](io::Sink& sink) { writer.write(sink); });
    outputs.commit();
    return refusal();
  };
  EXPECT_EQ(refusal_of({"nearkit.per_label", 1}, {0, 1, 4}),
            "m.npz: damaged: the offsets must rise from 0 to the number of centers, 3");
  EXPECT_EQ(refusal_of({"nearkit.kmeans", 1}, {}), "m.npz: damaged: array 'metric' is missing");
  EXPECT_EQ(refusal_of({"other", 1}, {}), "m.npz: is not a nearkit model: its format is 'other'");
  EXPECT_TRUE(refusal_of({"nearkit.per_label", 2}, {}).starts_with("m.npz: has version 2 of the format"));
}

TEST_F(ModelFile, AnUnknownScoreStaysUnknownAndNoneIsNegative) {
  io::save_model("m.npz", KMeansModel{centers_});
  EXPECT_EQ(std::get<KMeansModel>(io::load_model("m.npz")).score, std::nullopt);
  EXPECT_THROW(io::save_model("m.npz", KMeansModel{.centers = centers_, .counts = {1, -1, 1}}), InvalidInput);
  EXPECT_THROW(io::save_model("m.npz", KMeansModel{.centers = centers_, .score = -1}), InvalidInput);
  classifier_.scores[1] = std::nan("");
  EXPECT_THROW(io::save_model("m.npz", classifier_), InvalidInput);
}

}  // namespace
}  // namespace nearkit::test
