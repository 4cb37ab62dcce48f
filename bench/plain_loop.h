#pragma once

#include <cstdint>

namespace nearkit::bench {

void plain_argmin(const float* rows, int64_t count, const float* centers, int64_t k, int64_t cols, int32_t* labels);

}  // namespace nearkit::bench
