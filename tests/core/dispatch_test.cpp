// The dispatcher's choice on the processors that people own.
#include "fixture.h"
#include "runtime/target.h"
#include "runtime/text.h"

namespace nearkit::test {
namespace {

using namespace detail;

struct Processor {
  std::string name, features;
  std::vector<std::string_view> targets;  // The best first, and then those for a build that lacks it.
};

std::vector<Processor> processors() {
#ifdef __x86_64__
  const std::string haswell = "sse4.2 popcnt avx avx2 fma f16c bmi bmi2 lzcnt movbe", zen2 = haswell + " sse4a";
  const std::string avx512 = " avx512f avx512cd avx512vl avx512bw avx512dq";
  const std::string ice = avx512 + " avx512vnni avx512ifma avx512vbmi avx512vbmi2 avx512bitalg avx512vpopcntdq gfni";
  const std::vector<std::string_view> vnni{"avx512-vnni", "avx512", "avx2"},
      both{"avx512-vnni", "avx512", "avx2-vnni", "avx2"};
  return {{"Sandy Bridge", "sse4.2 popcnt avx", {}},
          {"Skylake", haswell, {"avx2"}},
          {"Skylake server", haswell + avx512, {"avx512", "avx2"}},
          {"Cascade Lake", haswell + avx512 + " avx512vnni", vnni},
          {"Ice Lake", haswell + ice, vnni},
          {"Alder Lake", haswell + " avxvnni gfni", {"avx2-vnni", "avx2"}},
          {"Sapphire Rapids", haswell + ice + " avx512bf16 avx512fp16 avxvnni", both},
          {"Zen 2", zen2, {"avx2"}},
          {"Zen 3", zen2 + " vaes vpclmulqdq", {"avx2"}},
          {"Zen 4", zen2 + ice + " avx512bf16", vnni},
          {"Zen 5", zen2 + ice + " avx512bf16 avxvnni", both}};
#else
  return {{"Graviton", "asimd", {}},
          {"Graviton 2", "asimd asimdhp asimddp", {"neon-dot"}},
          {"Graviton 3", "asimd asimdhp asimddp sve i8mm bf16", {"neon-dot"}}};
#endif
}

TEST(Dispatcher, ChoosesForEachProcessor) {
  static std::string features;
  for (const Processor& processor : processors()) {
    features = text(" ", processor.features, " ");
    const auto built =
        std::ranges::find_if(processor.targets, [](std::string_view name) { return find_target(name) >= 0; });
    const Target chosen = best_cpu_target(
        [](std::string_view feature) { return features.find(text(" ", feature, " ")) != std::string::npos; });
    EXPECT_EQ(chosen.name(), built != processor.targets.end() ? *built : "baseline") << processor.name;
  }
}

}  // namespace
}  // namespace nearkit::test
