// A device inside someone else's process: threads, fork, cancellation and failure.
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "kernels/kernel.h"
#include "kernels/lists.h"
#include "on_device.h"
#include "runtime/device/array.h"

namespace nearkit::test {
namespace {

NEARKIT_DEVICE_SUITE(DeviceGuest);

TEST_P(DeviceGuest, CallsFromSeveralThreadsShareTheDevice) {
  const Matrix<float> data = noise(3000, 5);
  std::vector<KMeansResult> fits(4);
  std::vector<std::thread> threads;
  threads.reserve(fits.size());
  for (uint64_t i = 0; i < fits.size(); ++i) {
    threads.emplace_back([&, i] { fits[i] = kmeans(data, 6, {.seed = i, .execution = {.target = GetParam()}}); });
  }
  for (std::thread& thread : threads) thread.join();
  for (uint64_t i = 0; i < fits.size(); ++i)
    EXPECT_EQ(fits[i].centers.values, kmeans(data, 6, {.seed = i}).centers.values);
}

TEST_P(DeviceGuest, AProfileOfAnotherCardIsNamedInItsWarning) {
  const std::string path = testing::TempDir() + "nearkit-card-profile-" + std::to_string(getpid());
  std::ofstream(path) << "nearkit-profile 2\nhardware Abacus\ntarget " << detail::named_target(GetParam()).name()
                      << "\nend\n";
  const Execution execution{.target = GetParam(), .profile = Profile(path)};
  std::filesystem::remove(path);
  const Matrix<float> data = noise(50, 3);
  const std::string warning = assign(data, data, {.execution = execution}).warnings.at(0);
  EXPECT_TRUE(warning.starts_with("the profile " + path + " is ignored: it is for Abacus, and this is ")) << warning;
}

TEST_P(DeviceGuest, AChildOfForkGetsAnErrorAndKeepsTheCpu) {
  const Matrix<float> data = noise(500, 3);
  const auto fit_on = [&](const std::string& target) { return kmeans(data, 3, {.execution = {.target = target}}); };
  const KMeansResult before = fit_on(GetParam());
  detail::Queue queue = new_queue();
  const detail::DeviceArray inherited(queue, data.values);
  const auto names_fork = [](const auto& call) {
    try {
      call();
    } catch (const Error& error) {
      return std::string_view(error.what()).find("fork") != std::string_view::npos;
    }
    return false;
  };

  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const KMeansResult fallback = fit_on("gpu");
    const bool right = names_fork([&] { fit_on(GetParam()); }) &&
                       names_fork([&] { return inherited.download<float>(1); }) && fallback.labels == before.labels &&
                       fallback.warnings.size() == 1;
    std::exit(right ? 0 : 1);  // With the handlers of Halide and the driver, as an application would.
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(fit_on(GetParam()).labels, before.labels);
}

TEST_P(DeviceGuest, ACancelledFitFreesItsMemory) {
  const Matrix<float> data = noise(3000, 5);
  const auto stop = [](const Progress& progress) { return progress.stage != "iterating" || progress.done < 2; };
  const KMeansOptions options{.execution = {.target = GetParam(), .progress = stop}};
  EXPECT_GT(usage_of([&] { EXPECT_THROW(kmeans(data, 6, options), Cancelled); }).most_allocated, bytes_of(data));
}

TEST_P(DeviceGuest, AFailureIsAnErrorAndTheDeviceGoesOn) {
  using namespace detail;
  Queue queue = new_queue();
  try {
    const DeviceArray huge(queue, ElementType::uint8, device().info().largest_allocation + 1);
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_EQ(error.argument(), "memory");
  }
  const CompiledKernel sequence(table::sequence, queue.target(), ElementType::int32);
  EXPECT_THROW(sequence(0.0, 1, 1, 9, std::vector<double>(3)), Error);
  std::vector<int32_t> values(3);
  sequence(4.0, 1, 1, 9, values);
  EXPECT_EQ(values, (std::vector<int32_t>{4, 5, 6}));
}

TEST_P(DeviceGuest, SubnormalFloatsKeepTheirValues) {
  Matrix<float> data = noise(4000, 3);
  for (float& value : data.values) value *= 0x1p-125F;
  EXPECT_LT(expect_as_on_cpu(data, 4, {.max_iter = 3}).uploaded, 2 * bytes_of(data));
}

}  // namespace
}  // namespace nearkit::test
