// Runs the pipeline on noise, under its own schedule and under nearkit's, and holds each label to float64.
#include <HalideBuffer.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

using Pipeline = int(halide_buffer_t* image, halide_buffer_t* classes, halide_buffer_t* labels);
extern "C" Pipeline segment, segment_as_nearkit;

static bool is_right(Pipeline* pipeline) {
  constexpr int kWidth = 333, kHeight = 100, kClasses = 7;
  Halide::Runtime::Buffer<uint8_t> image(3, kWidth, kHeight);
  Halide::Runtime::Buffer<float> classes(3, kClasses);
  Halide::Runtime::Buffer<int32_t> labels(kWidth, kHeight);
  std::mt19937 random(1);
  image.for_each_value([&](uint8_t& value) { value = random() % 256; });
  classes.for_each_value([&](float& value) { value = static_cast<float>(random() % 256) / 400; });
  if (pipeline(image, classes, labels) != 0) return false;

  int wrong = 0;
  labels.for_each_element([&](int x, int y) {
    const double total = image(0, x, y) + image(1, x, y) + image(2, x, y) + 3;
    const auto distance = [&](int label) {
      const auto difference = [&](int c) { return (image(c, x, y) + 1) / total - classes(c, label); };
      return std::hypot(difference(0), difference(1), difference(2));
    };
    double least = INFINITY;
    for (int label = 0; label < kClasses; ++label) least = std::min(least, distance(label));
    // The shares and the argmin are in float32, so a near-tie may go either way.
    wrong += distance(labels(x, y)) > least + 1e-6 ? 1 : 0;
  });
  std::printf("%d of %d labels are wrong\n", wrong, kWidth * kHeight);
  return wrong == 0;
}

int main() { return is_right(segment) && is_right(segment_as_nearkit) ? 0 : 1; }
