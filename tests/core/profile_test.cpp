// Every name that a released profile could hold. A name that is retired moves to kRetired.
#include "runtime/profile.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "fixture.h"
#include "kernels/screens.h"
#include "runtime/host/cpu_features.h"
#include "runtime/text.h"

namespace nearkit::test {
namespace {

using namespace detail;

const std::set<std::string_view> kRetired{"retired_rows", "retired_group", "retired-target"};

ProfileState read_text(const std::string& content) {
  const std::string path = text(testing::TempDir(), "nearkit-profile-", getpid());
  std::ofstream(path) << content;
  const Profile profile(path);
  std::filesystem::remove(path);
  return *ProfileState::of(profile);
}

ProfileState read_profile(std::string_view target, const std::string& lines) {
  return read_text(text("nearkit-profile 1\nhardware ", cpu_model(), "\ntarget ", target, "\n", lines, "\nend\n"));
}

/// Today's name of a target that a released profile may be for.
std::string_view heir_of(std::string_view target) {
  return target.starts_with("avx512-vnni-") ? "avx512-vnni" : target;
}

/// A kept file, as if this machine had made it.
std::string kept_file(const std::string& name) {
  std::ifstream file(NEARKIT_PROFILES "/" + name);
  std::string content;
  for (std::string line; std::getline(file, line);)
    content += (line.starts_with("hardware") ? "hardware " + cpu_model() : line) + "\n";
  return content;
}

TEST(ReleasedProfiles, Version1IsReadWhole) {
  const ProfileState state = read_text(kept_file("version_1.txt"));
  ASSERT_EQ(state.fault, "");
  for (const ShapeKind kind : {ShapeKind::narrow_few, ShapeKind::small_batch}) {
    const Tuning& tuning = state.for_kind(kind);
    EXPECT_EQ(std::tuple(tuning.block_bytes, tuning.run_rows, tuning.direct_queries), std::tuple(196608, 512, 3));
    EXPECT_EQ(tuning.schedules.at("center_bytes"), "12x32");
  }
}

TEST(ReleasedProfiles, Version2IsReadWhole) {
  const std::string content = kept_file("version_2.txt");
  const ProfileState state = read_text(content);
  EXPECT_EQ(ProfileState::make(state).text(), content);
  EXPECT_EQ(state.for_kind(ShapeKind::wide_few).block_bytes, 98304);
  EXPECT_EQ(state.for_kind(ShapeKind::wide_few).cost_byte_column, 71);
  EXPECT_TRUE(state.for_kind(ShapeKind::wide_few).schedules.empty());
  EXPECT_EQ(state.for_kind(ShapeKind::wide_many), state.tuning);
}

TEST(ReleasedProfiles, ParametersKeepTheirNamesAndRanges) {
  const std::vector<std::tuple<std::string_view, int64_t, int64_t>> released{{"block_bytes", 16 << 10, 1 << 20},
                                                                             {"byte_block_rows", 64, 2048},
                                                                             {"least_block_work", 1 << 14, 1 << 26},
                                                                             {"transposed_centers", 1, 128},
                                                                             {"transposed_values", 128, 16384},
                                                                             {"encoded_values", 128, 16384},
                                                                             {"early_seeds", 2, 1024},
                                                                             {"seed_tile_bytes", 1024, 65536},
                                                                             {"private_sum_bytes", 1024, 1 << 20},
                                                                             {"collapse_rows", 16384, 1 << 24},
                                                                             {"query_block_bytes", 16 << 10, 2 << 20},
                                                                             {"query_block_rows", 8, 1024},
                                                                             {"run_bytes", 16 << 10, 2 << 20},
                                                                             {"run_rows", 32, 2048},
                                                                             {"direct_queries", 1, 64},
                                                                             {"tasks_per_thread", 1, 32},
                                                                             {"retired_rows", 1, 2}};
  for (const auto& [name, least, most] : released) {
    const ProfileState low = read_profile("baseline", text(name, " ", least));
    const ProfileState high = read_profile("baseline", text(name, " ", most));
    EXPECT_EQ(low.fault + high.fault, "") << name;
    EXPECT_EQ(low.tuning == high.tuning, kRetired.contains(name)) << name;
  }
  EXPECT_EQ(read_profile("baseline", "retired_rows many").fault, "it is damaged at 'retired_rows many'");
}

TEST(ReleasedProfiles, SchedulesKeepTheirNames) {
  const std::vector<std::array<std::string_view, 3>> released{{"avx2", "products", "32x2"},
                                                              {"avx512", "products", "32x4"},
                                                              {"avx512", "center_floats", "12x32"},
                                                              {"avx2", "center_bytes", "6x16"},
                                                              {"avx2", "neighbor_bytes", "6x16"},
                                                              {"avx512-vnni-intel", "center_bytes", "12x32"},
                                                              {"avx512-vnni-intel", "neighbor_bytes", "6x64"},
                                                              {"avx512-vnni-amd", "center_bytes", "12x32"},
                                                              {"avx512-vnni-amd", "neighbor_bytes", "6x64"},
                                                              {"baseline", "retired_group", "1x1"}};
  for (const auto& [target, group, alternative] : released) {
    if (find_target(heir_of(target)) < 0) continue;
    const ProfileState state = read_profile(target, text("schedule ", group, " ", alternative));
    ASSERT_EQ(state.fault, "");
    bool chosen = false;
    for (const KernelRows* rows : {&table::nearest_narrow, &table::nearest_wide, &table::scores_wide}) {
      for (const KernelRow& row : rows->rows) {
        const auto entry = state.tuning.schedules.find(row.group);
        if (row.target != state.target || entry == state.tuning.schedules.end()) continue;
        chosen |= entry->second == row.alternative;
        // An alternative that has become the default is not compiled twice, and the default serves for it.
        const size_t cross = alternative.find('x');
        chosen |= row.alternative.empty() && row.parameters.ends_with(text("tile=", alternative.substr(0, cross),
                                                                           " panel=", alternative.substr(cross + 1)));
      }
    }
    EXPECT_NE(chosen, kRetired.contains(group)) << target << " " << group;
  }
}

TEST(ReleasedProfiles, ATargetIsReadOrElseIgnored) {
  for (const std::string_view target :
       {"baseline", "avx2", "avx512", "avx512-vnni-intel", "avx512-vnni-amd", "neon-dot", "retired-target"}) {
    const bool known = text(" ", NEARKIT_KNOWN_TARGETS, " ").find(text(" ", heir_of(target), " ")) != std::string::npos;
    EXPECT_NE(known, kRetired.contains(target)) << target;
    const ProfileState state = read_profile(target, "");
    EXPECT_EQ(state.target, find_target(heir_of(target)));
    EXPECT_EQ(state.fault, state.target < 0 ? text("this build has no target ", heir_of(target)) : "");
  }
}

}  // namespace
}  // namespace nearkit::test
