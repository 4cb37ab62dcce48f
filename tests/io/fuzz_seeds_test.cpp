// Keeps the fuzz targets working between runs of the fuzzer, and gives the sanitizers damaged files to watch.
#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "../fuzz/targets.h"
#include "test_files.h"

namespace nearkit::test {
namespace {

class FuzzSeeds : public testing::TestWithParam<std::string> {};

TEST_P(FuzzSeeds, AreAcceptedAndDamageIsNoFault) {
  const auto accepts = [target = fuzz::target_named(GetParam())](std::string_view input) {
    // A block of exactly this size, so that ASan sees a read past its end.
    const std::vector<char> copy(input.begin(), input.end());
    return fuzz::accepts(target, {copy.data(), copy.size()});
  };
  int refused = 0;
  for (const auto& seed : std::filesystem::directory_iterator(NEARKIT_FUZZ_SEEDS "/" + GetParam())) {
    SCOPED_TRACE(seed.path());
    const std::string file = read_file(seed.path());
    EXPECT_TRUE(accepts(file));
    std::mt19937_64 random(1);
    for (int trial = 0; trial < 40; ++trial) {
      std::string changed = file;
      changed[random() % file.size()] = static_cast<char>(random());
      EXPECT_NO_THROW(refused += !accepts(changed)) << trial;
      EXPECT_NO_THROW(refused += !accepts(file.substr(0, random() % file.size()))) << trial;
    }
  }
  EXPECT_GT(refused, 0);
}

INSTANTIATE_TEST_SUITE_P(, FuzzSeeds,
                         testing::Values("table", "npy", "npy_text", "idx", "vecs", "npz", "model", "exif", "png",
                                         "jpeg", "checkpoint", "profile", "index", "bin", "safetensors",
                                         "word_vectors"),
                         [](const auto& parser) { return parser.param; });

}  // namespace
}  // namespace nearkit::test
