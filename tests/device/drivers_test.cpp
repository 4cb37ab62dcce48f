// The tool with drivers missing, failing and multiplied, as the environment of a fresh process decides.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "nearkit/execution.h"
#include "test_files.h"
#include "tool.h"

namespace nearkit::test {
namespace {

const std::string kInterpreter = "LD_LIBRARY_PATH='" NEARKIT_INTERPRETER_FOLDER "' PTX_OLD_DEVICES=1 ";
const std::string kNoOpenCl = "OCL_ICD_VENDORS=$PWD/vendors ", kNoCuda = "CUDA_VISIBLE_DEVICES= ";
const std::string kFit = "kmeans rows.idx -k 2 ";

class Drivers : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directory("vendors");
    std::ofstream("rows.idx") << std::string("\0\0\x08\x02\0\0\0\x03\0\0\0\x01\x01\x02\x09", 15);
  }

  /// "true" or "false", and "" for a target that is not listed.
  static std::string available(const std::string& name, const std::string& environment) {
    const Json json = parse_json(run_tool("info --json", environment).out);
    for (int i = 0; json.contains("/targets/" + std::to_string(i) + "/name"); ++i) {
      const std::string path = "/targets/" + std::to_string(i);
      if (json.at(path + "/name") == name) return json.at(path + "/available");
    }
    return "";
  }

  static bool only_pocl() {
    return std::ranges::any_of(targets(),
                               [](const TargetInfo& target) {
                                 return target.name == "opencl" &&
                                        target.description.find("Portable Computing") != std::string::npos;
                               }) &&
           std::ranges::none_of(targets(), [](const TargetInfo& target) { return target.name == "opencl:1"; });
  }

  static void expect_one_warning_and_the_cpu(const std::string& environment) {
    const Outcome outcome = run_tool(kFit + "--target gpu --json", environment);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(parse_json(outcome.out).at("/target"), parse_json(run_tool(kFit + "--json").out).at("/target"));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1);
    EXPECT_NE(outcome.err.find("no GPU is available"), std::string::npos) << outcome.err;
  }

 private:
  ScratchFolder folder_;
};

TEST_F(Drivers, ATargetWithoutADeviceIsListedAndIsAnError) {
  for (const std::string name : {"opencl", "cuda"}) {
    EXPECT_EQ(available(name, kNoOpenCl + kNoCuda), "false");
    const Outcome outcome = run_tool(kFit + "--target " += name, kNoOpenCl + kNoCuda);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(outcome.err.starts_with("nearkit: the target " + name + " cannot run here: ")) << outcome.err;
  }
}

TEST_F(Drivers, GpuFallsBackWithOneWarning) {
  expect_one_warning_and_the_cpu(kNoOpenCl + kNoCuda);
  expect_one_warning_and_the_cpu(kNoOpenCl + kInterpreter + "PTX_INIT_STATUS=100");
  expect_one_warning_and_the_cpu(kNoOpenCl + kInterpreter + "PTX_LAUNCH_STATUS=719");
}

TEST_F(Drivers, AProcessorBehindOpenClIsNoGpu) {
  if (!only_pocl()) GTEST_SKIP() << "this needs PoCL and no other OpenCL device";
  expect_one_warning_and_the_cpu(kNoCuda);
}

TEST_F(Drivers, ACpuCallLoadsNoDriver) {
  const auto loads_a_driver = [](const std::string& target) {
    const std::string log = run_tool(kFit + "--target " + target, kInterpreter + "LD_DEBUG=files").err;
    return log.find("libcuda.so") != std::string::npos || log.find("libOpenCL.so") != std::string::npos;
  };
  EXPECT_FALSE(loads_a_driver("auto"));
  EXPECT_FALSE(loads_a_driver("baseline"));
  EXPECT_TRUE(loads_a_driver("gpu"));
}

TEST_F(Drivers, OneOfSeveralOpenClDevicesCanBePicked) {
  if (!only_pocl()) GTEST_SKIP() << "this needs PoCL and no other OpenCL device";
  const std::string two = "POCL_DEVICES='pthread pthread' ";
  EXPECT_EQ(available("opencl:1", two), "true");
  EXPECT_EQ(available("opencl:2", two), "");
  const Outcome outcome = run_tool(kFit + "--target opencl:1 --json", two);
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(parse_json(outcome.out).at("/target"), "opencl:1");
  EXPECT_EQ(parse_json(outcome.out).at("/inertia"), "0.5");
  EXPECT_EQ(check_failure(kFit + "--target opencl:2", 1, "the target opencl:2 cannot run here: the last device", two),
            "");
}

TEST_F(Drivers, CudaIsFoundByItsVersionedName) {
  EXPECT_EQ(available("cuda", kInterpreter), "true");
  EXPECT_EQ(available("cuda:0", kInterpreter), "false");
  EXPECT_EQ(available("cuda:1", kInterpreter), "true");
  EXPECT_EQ(check_failure(kFit + "--target cuda:0", 1, "the target cuda:0 cannot run here: PTX interpreter 0 lacks",
                          kInterpreter),
            "");
}

TEST_F(Drivers, GpuTakesTheCudaDeviceThatWorks) {
  const Outcome outcome = run_tool(kFit + "--target gpu --json", kInterpreter);
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(parse_json(outcome.out).at("/target"), "cuda");
  EXPECT_EQ(parse_json(outcome.out).at("/inertia"), "0.5");
}

TEST_F(Drivers, AnOlderCardRunsTheSameWithoutTensorCores) {
  const std::string older = kInterpreter + "PTX_CAPABILITY=61 ";
  EXPECT_EQ(available("cuda", older), "true");
  EXPECT_EQ(available("cuda-sm80", older), "false");
  EXPECT_EQ(available("cuda-sm80", kInterpreter), "true");
  std::ofstream wide("wide.csv");
  for (int i = 0; i < 200 * 24; ++i) wide << i * i % 101 << (i % 24 == 23 ? "\n" : ",");
  wide.close();
  const auto inertia = [](const std::string& target, const std::string& environment) {
    return parse_json(run_tool("kmeans wide.csv -k 9 --json --target " + target, environment).out).at("/inertia");
  };
  EXPECT_EQ(inertia("cuda", older), inertia("auto", ""));
}

TEST_F(Drivers, ADeviceThatFailsTheProbeIsNotUsed) {
  if (!only_pocl()) GTEST_SKIP() << "this needs PoCL and no other OpenCL device";
  const Outcome outcome =
      run_tool(kFit + "--target opencl", "POCL_EXTRA_BUILD_FLAGS=-cl-denorms-are-zero POCL_KERNEL_CACHE=0 ");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(outcome.err.ends_with(" lacks IEEE arithmetic\n")) << outcome.err;
}

TEST_F(Drivers, AJobPlansOnTheMemoryThatIsFree) {
  EXPECT_EQ(check_failure(kFit + "--target cuda", 1, "the free memory of PTX", kInterpreter + "PTX_FREE_BYTES=20000"),
            "");
}

TEST_F(Drivers, AFailedLaunchIsAnErrorOfOneLine) {
  for (const char* target : {"cuda", "cuda:1"}) {
    EXPECT_EQ(
        check_failure(kFit + "--target " + target, 1, "the kernel probe failed: CUDA error: CUDA_ERROR_LAUNCH_FAILED",
                      kInterpreter + "PTX_LAUNCH_STATUS=719"),
        "");
  }
}

}  // namespace
}  // namespace nearkit::test
