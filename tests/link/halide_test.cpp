// An application with Halide pipelines and a runtime of its own.
#include <HalideBuffer.h>
#include <gtest/gtest.h>

#include <atomic>

#include "kernels/kernel.h"
#include "kernels/prepare.h"
#include "nearkit/nearkit.h"

extern "C" int doubled(halide_buffer_t* in, halide_buffer_t* out);

namespace nearkit::test {
namespace {

std::atomic<int> errors, loops, allocations;

void use_nearkit() {
  std::vector<float> values(40 * 3000);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * i % 1009);
  for (const TargetInfo& target : targets()) {
    if (target.kind != TargetKind::cpu || !target.available) continue;
    const Execution execution{.threads = 3, .target = target.name};
    EXPECT_EQ(kmeans({values.data(), 3000, 40}, 40, {.max_iter = 2, .execution = execution}).iterations, 2);
  }
  // An argument of the wrong type is a fault inside the kernel.
  const detail::CompiledKernel kernel(detail::table::value_range, {}, ElementType::float32);
  const std::vector<uint8_t> wrong(8);
  try {
    kernel(wrong, wrong, wrong, wrong);
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find("uint8"), std::string::npos) << error.what();
  }
}

TEST(OwnHalide, NeitherSideSeesTheOthersHandlersOrThreads) {
  halide_set_error_handler([](void*, const char*) { ++errors; });
  halide_set_custom_do_par_for([](void* context, halide_task_t task, int first, int count, uint8_t* closure) {
    ++loops;
    return halide_default_do_par_for(context, task, first, count, closure);
  });
  halide_set_custom_malloc([](void* context, size_t bytes) {
    ++allocations;
    return halide_default_malloc(context, bytes);
  });

  use_nearkit();
  EXPECT_EQ(errors + loops + allocations, 0);

  Halide::Runtime::Buffer<int32_t> in(8), out(8), too_long(9);
  in.fill(21);
  EXPECT_EQ(doubled(in, out), 0);
  EXPECT_EQ(out(7), 42);
  EXPECT_NE(doubled(in, too_long), 0);
  halide_shutdown_thread_pool();

  use_nearkit();
  EXPECT_EQ(errors, 1);
  EXPECT_EQ(loops, 1);
}

}  // namespace
}  // namespace nearkit::test
