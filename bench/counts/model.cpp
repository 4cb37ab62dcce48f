#include "model.h"

#include <algorithm>
#include <array>
#include <random>

#include "jobs/kmeans/engines/device_engine.h"
#include "jobs/kmeans/engines/device_iterations.h"
#include "jobs/kmeans/lloyd.h"
#include "jobs/neighbors/bindings.h"
#include "ptx/interpreter.h"

namespace nearkit::bench {
namespace {

using namespace detail;

constexpr double kLaunchSeconds = 4e-6, kWaitSeconds = 15e-6, kBusBytesPerSecond = 10e9, kSectorBytes = 32;

struct Rate {
  const char* name;
  double per_second;
  int64_t (*count)(const ptx::LaunchCounts&);
};

constexpr std::array<Rate, 6> kRates{{
    {"memory", 3e12 / kSectorBytes, [](const ptx::LaunchCounts& of) { return of.distinct_sectors; }},
    {"L2", 5e12 / kSectorBytes, [](const ptx::LaunchCounts& of) { return of.block_sectors; }},
    {"L1", 29e12 / kSectorBytes, [](const ptx::LaunchCounts& of) { return of.whole.sectors; }},
    {"tensor cores", 1200e12, [](const ptx::LaunchCounts& of) { return of.whole.tensor_operations; }},
    {"instructions", 900e9, [](const ptx::LaunchCounts& of) { return of.whole.warp_instructions; }},
    {"atomics", 300e9, [](const ptx::LaunchCounts& of) { return of.whole.atomics; }},
}};

struct Work {
  double launches = 0, blocks = 0, bytes = 0, sectors = 0;
  std::array<double, kRates.size()> seconds{};
};

/// Counts a launch's instructions in its machine code, if it is one of these kernels.
struct HotKernels {
  std::span<const Sass> all;
  int64_t slabs;

  void recount(ptx::LaunchCounts& launch) const {
    constexpr int64_t kOperationsOfProduct = 2 * 16 * 8 * 32, kBlockWarps = 4;
    const auto sass = std::ranges::find(all, launch.kernel, &Sass::kernel);
    if (sass == all.end()) return;
    const int64_t turns = launch.whole.tensor_operations / (kOperationsOfProduct * sass->products);
    launch.whole.warp_instructions =
        launch.blocks * kBlockWarps * sass->outside + turns / slabs * sass->panel + turns * sass->slab;
  }
};

/// What happened since the interpreter was last asked.
struct Pass {
  /// With `apart`, a kernel's second launch does not count with its first, and so on.
  Pass(const HotKernels& hot, bool apart) {
    ptx::Counts counts = ptx::take_counts();
    host_seconds = kWaitSeconds * static_cast<double>(counts.waits) +
                   static_cast<double>(counts.uploaded + counts.downloaded) / kBusBytesPerSecond;
    std::map<std::string, int> seen;
    for (ptx::LaunchCounts& launch : counts.launches) {
      hot.recount(launch);
      Work& work = kernels[{launch.kernel, apart ? seen[launch.kernel]++ : 0}];
      ++work.launches;
      work.blocks += static_cast<double>(launch.blocks);
      work.bytes += static_cast<double>(launch.whole.bytes);
      work.sectors += static_cast<double>(launch.whole.sectors);
      for (size_t i = 0; i < kRates.size(); ++i) {
        work.seconds[i] += static_cast<double>(kRates[i].count(launch)) / kRates[i].per_second;
      }
    }
  }

  double host_seconds;
  std::map<std::pair<std::string, int>, Work> kernels;
};

/// Adds `share` of a pass over `samples` times the smaller sample. A launch that only one sample made is taken to grow
/// in proportion to the rows.
void add_scaled(Stage& stage, Pass small, Pass large, double samples, double share) {
  stage.costs["waits and transfers"].milliseconds += 1e3 * share * large.host_seconds;
  for (const auto& [key, work] : small.kernels) large.kernels[key];
  for (const auto& [key, second] : large.kernels) {
    const Work& first = small.kernels[key];
    const auto scaled = [&](double one, double two) {
      if (first.launches == 0 || second.launches == 0) return samples * (one + two / 2);
      return two + std::max(two - one, 0.0) * (samples - 2);
    };
    std::array<double, kRates.size()> seconds{};
    std::ranges::transform(first.seconds, second.seconds, seconds.begin(), scaled);
    const auto* slowest = std::ranges::max_element(seconds);
    const double launches = std::max(first.launches, second.launches);
    Cost& cost = stage.costs[key.first];
    cost.launches += share * launches;
    cost.milliseconds += 1e3 * share * (launches * kLaunchSeconds + *slowest);
    cost.bound = kRates[slowest - seconds.data()].name;
    cost.blocks = scaled(first.blocks, second.blocks) / launches;
    cost.sector_share = (first.bytes + second.bytes) / std::max(kSectorBytes * (first.sectors + second.sectors), 1.0);
  }
}

/// The centers of each labelling.
std::vector<Matrix<double>> centers_on_cpu(const Matrix<float>& data, int64_t k, int iterations) {
  const Execution execution;
  Context context(execution, "iterating");
  Ranks alone;
  Shard shard(context, alone, make_dataset(context, data, Metric::l2, {}));
  LloydState state{.centers = random_rows(shard, k, Random(0, 0))};
  const std::unique_ptr<Engine> engine = host_engine(context, shard.dataset(), k, {}, iterations);
  std::vector<Matrix<double>> centers;
  lloyd(context, shard.dataset(), 1, *engine->iterations(shard, state), state, {iterations},
        [&](const LloydState& now) { centers.push_back(now.centers); });
  return centers;
}

/// So many rows, evenly spread from `first` on.
Matrix<float> spread_rows(const Matrix<float>& data, int64_t rows, int64_t first = 0) {
  Matrix<float> sample{rows, data.cols};
  for (int64_t row = 0; row < rows; ++row) {
    const float* from = &data(std::min(row * data.rows / rows + first, data.rows - 1), 0);
    sample.values.insert(sample.values.end(), from, from + data.cols);
  }
  return sample;
}

template <class T>
T* address_of(const DeviceArray& array) {
  return static_cast<T*>(array.all().memory->handle);
}

/// Adds `share` of a pass whose launches each do `growth` times the work.
void add_grown(Stage& stage, const Pass& pass, double growth, double share) {
  stage.costs["waits and transfers"].milliseconds += 1e3 * share * pass.host_seconds;
  for (const auto& [key, work] : pass.kernels) {
    const auto* slowest = std::ranges::max_element(work.seconds);
    Cost& cost = stage.costs[key.first];
    cost.launches += share;
    cost.milliseconds += 1e3 * share * (kLaunchSeconds + growth * *slowest);
    cost.bound = kRates[slowest - work.seconds.data()].name;
    cost.blocks = growth * work.blocks;
    cost.sector_share = work.bytes / std::max(kSectorBytes * work.sectors, 1.0);
  }
}

/// Each labelling, and then perhaps seeding, for rows that are on the device.
std::vector<Pass> passes_on(const Matrix<float>& data, int64_t rows, const std::vector<Matrix<double>>& centers,
                            bool seeding, const HotKernels& hot) {
  const Matrix<float> sample = spread_rows(data, rows);
  const Execution execution{.target = "cuda"};
  Context context(execution, "iterating");
  Ranks alone;
  Shard shard(context, alone, make_dataset(context, sample, Metric::l2, {}));
  const int64_t k = centers[0].rows;
  admit_centers(context, "centers", data, shard.dataset());

  std::vector<Pass> passes;
  DeviceDataset on_device(context, shard.dataset(), k, {}, {});
  on_device.check();
  DeviceArray start(*context.gpu().queue, centers[0].values);
  const Array present = start.all();
  LloydState state{.centers = centers[0]};
  const auto steps = device_iterations(on_device, std::move(start), {&state, 1});
  for (const Matrix<double>& next : centers) {
    context.gpu().queue->upload(present, next.values.data());
    ptx::take_counts();
    steps[0]->relabel();
    passes.emplace_back(hot, true);
  }
  if (!seeding) return passes;
  DeviceEngine engine(context, shard.dataset(), k, default_candidates(k), {});
  engine.check(0);
  ptx::take_counts();
  engine.seeds(shard, {k, default_candidates(k), Random(0, 0)}, {});
  passes.emplace_back(hot, false);
  return passes;
}

}  // namespace

double Stage::milliseconds() const {
  double total = 0;
  for (const auto& [name, cost] : costs) total += cost.milliseconds;
  return total;
}

ModelledFit model_fit(const Matrix<float>& data, int64_t k, int iterations, int64_t sample, int64_t rows,
                      std::span<const Sass> hot_kernels) {
  if (data.rows < std::max(2 * sample, k))
    throw Error(text("the model needs ", std::max(2 * sample, k), " rows or more"));
  const std::vector<Matrix<double>> centers = centers_on_cpu(data, k, iterations);
  const HotKernels hot{hot_kernels, ceil_div(data.cols, kernels::kSlabCols)};
  const bool seeding = 4 * k <= sample;
  const std::vector<Pass> small = passes_on(data, sample, centers, seeding, hot),
                          large = passes_on(data, 2 * sample, centers, seeding, hot);
  const double samples = static_cast<double>(rows) / static_cast<double>(sample);
  ModelledFit fit;
  add_scaled(fit.first_labels, small[0], large[0], samples, 1);
  for (size_t pass = 1; pass < centers.size(); ++pass) {
    add_scaled(fit.iteration, small[pass], large[pass], samples, 1 / static_cast<double>(centers.size() - 1));
  }
  if (seeding) add_scaled(fit.seeding, small.back(), large.back(), samples, 1);
  return fit;
}

Stage model_batch(const Matrix<float>& data, int64_t problems, int64_t rows, int64_t k,
                  std::span<const Sass> hot_kernels) {
  Stage stage = model_fit(spread_rows(data, rows), k, 20, 2048, rows, hot_kernels).iteration;
  for (auto& [name, cost] : stage.costs) {
    const double work = cost.launches > 0 ? cost.milliseconds - 1e3 * kLaunchSeconds * cost.launches : 0;
    cost.milliseconds += static_cast<double>(problems - 1) * work;
    cost.blocks *= static_cast<double>(problems);
  }
  return stage;
}

ModelledSearch model_search(const Matrix<float>& data, int64_t sample, int64_t queries, int64_t rows,
                            std::span<const int64_t> query_counts, std::span<const Sass> hot_kernels) {
  constexpr int64_t kNeighbors = 10;
  Queue queue(named_target("cuda"), 0);
  const DeviceArray asked(queue, spread_rows(data, queries, 1).values),
      indices(queue, ElementType::int64, queries * kNeighbors), distances(queue, ElementType::float64, indices.size());
  queue.wait();
  const double further = static_cast<double>(rows) / static_cast<double>(sample) - 2;
  ModelledSearch found{.index = {}, .searches = std::vector<Stage>(query_counts.size())};
  for (const auto& [size, share] : {std::pair(sample, -further), std::pair(2 * sample, further + 1)}) {
    const DeviceArray base(queue, spread_rows(data, size).values);
    queue.wait();
    ptx::take_counts();
    const SearchIndex index({address_of<float>(base), size, data.cols}, {.execution = {.target = "cuda"}});
    add_grown(found.index, Pass({}, true), 1, share);
    search_into(index, MatrixView(address_of<float>(asked), queries, data.cols), {.k = kNeighbors},
                {address_of<int64_t>(indices), address_of<double>(distances)});
    const Pass pass({hot_kernels, ceil_div(data.cols, kernels::kSlabCols)}, true);
    for (size_t i = 0; i < query_counts.size(); ++i) {
      add_grown(found.searches[i], pass, static_cast<double>(query_counts[i]) / static_cast<double>(queries), share);
    }
  }
  return found;
}

Stage model_kl(int64_t rows, int64_t cols, bool gradient) {
  constexpr int64_t kSample = 2;
  std::vector<float> logits(4 * kSample * cols);
  std::ranges::generate(logits,
                        [random = std::mt19937(1)]() mutable { return static_cast<float>(random() >> 12) * 0x1p-17F; });
  Queue queue(named_target("cuda"), 0);
  const DeviceArray both(queue, logits), slopes(queue, ElementType::float32, 2 * kSample * cols);
  queue.wait();
  const auto pass_on = [&](int64_t count) {
    const float* first = address_of<float>(both);
    const std::span room(address_of<float>(slopes), gradient ? count * cols : 0);
    ptx::take_counts();
    kl_divergence(MatrixView(first, count, cols), MatrixView(first + count * cols, count, cols),
                  {.logits = true, .gradient = room, .execution = {.target = "cuda"}});
    return Pass({}, true);
  };
  Stage stage;
  add_scaled(stage, pass_on(kSample), pass_on(2 * kSample), static_cast<double>(rows) / kSample, 1);
  return stage;
}

}  // namespace nearkit::bench
