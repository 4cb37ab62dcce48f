/* A kernel from nearkit_add_kernel(), through its generated header. */
#include <HalideRuntime.h>
#include <stdio.h>

#include "running_sums.h"

int main(void) {
  int64_t values[] = {1, 2, 3}, sums[3];
  halide_dimension_t three = {.extent = 3, .stride = 1};
  halide_buffer_t in = {.host = (uint8_t*)values, .type = {halide_type_int, 64, 1}, .dimensions = 1, .dim = &three};
  halide_buffer_t out = in;
  out.host = (uint8_t*)sums;
  if (running_sums(&in, &out) != 0) return 1;
  printf("%d %d %d\n", (int)sums[0], (int)sums[1], (int)sums[2]);
  return 0;
}
