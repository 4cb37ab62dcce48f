// What an application would write for itself. This file alone is built with -O3 -march=native -ffast-math.
#include "plain_loop.h"

namespace nearkit::bench {

void plain_argmin(const float* rows, int64_t count, const float* centers, int64_t k, int64_t cols, int32_t* labels) {
  for (int64_t row = 0; row < count; ++row) {
    float least = __FLT_MAX__;
    for (int64_t center = 0; center < k; ++center) {
      float sum = 0;
      for (int64_t col = 0; col < cols; ++col) {
        const float difference = rows[row * cols + col] - centers[center * cols + col];
        sum += difference * difference;
      }
      if (sum >= least) continue;
      least = sum;
      labels[row] = static_cast<int32_t>(center);
    }
  }
}

}  // namespace nearkit::bench
