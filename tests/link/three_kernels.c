/* The smallest use of the three kernels from C. Prints the target and the results. */
#include <nearkit/c.h>
#include <stdio.h>

#define CHECK(call) \
  if ((call) != NEARKIT_OK) return puts(nearkit_last_error()), 1

/* An argument names a target. */
int main(int argc, char** argv) {
  const float values[] = {1, 9, 2, 3}, centers[] = {0, 10};
  const nearkit_matrix rows = nearkit_matrix_of(values, NEARKIT_FLOAT32, 4, 1);
  const nearkit_execution execution = {.size = sizeof execution, .target = argc > 1 ? argv[1] : NULL};
  const nearkit_assigner_options options = {.size = sizeof options, .execution = &execution};
  nearkit_assigner* assigner;
  nearkit_aggregator* aggregator;
  nearkit_scanner* scanner;
  int32_t labels[4];
  double sums[2];
  int64_t counts[2], ends[2];
  CHECK(nearkit_assigner_create(nearkit_matrix_of(centers, NEARKIT_FLOAT32, 2, 1), &options, &assigner));
  CHECK(nearkit_assigner_run(assigner, rows, labels, NULL));
  CHECK(nearkit_aggregator_create(2, 1, NULL, &aggregator));
  CHECK(nearkit_aggregator_add(aggregator, rows, labels, NULL));
  CHECK(nearkit_aggregator_read(aggregator, sums, NULL, counts));
  CHECK(nearkit_scanner_create(NULL, &scanner));
  CHECK(nearkit_scanner_run_int64(scanner, nearkit_matrix_of(counts, NEARKIT_INT64, 2, 1), ends));
  printf("sums %g %g, ends %d %d, on %s\n", sums[0], sums[1], (int)ends[0], (int)ends[1], nearkit_best_target());
  nearkit_scanner_destroy(scanner);
  nearkit_aggregator_destroy(aggregator);
  nearkit_assigner_destroy(assigner);
  return 0;
}
