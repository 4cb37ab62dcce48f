/* Maps video to 64 colours that follow the picture. It reads raw RGB frames, and writes them again:
 *
 *     palette WIDTH HEIGHT <frames.rgb >mapped.rgb
 *
 * After the first frame, nearkit allocates nothing more. */
#include <nearkit/c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COLORS = 64 };

static void check(nearkit_status status) {
  if (status == NEARKIT_OK) return;
  fprintf(stderr, "palette: %s\n", nearkit_last_error());
  exit(1);
}

int main(int argc, char** argv) {
  const int width = argc == 3 ? atoi(argv[1]) : 0, height = argc == 3 ? atoi(argv[2]) : 0;
  if (width < 1 || height < 1) return fputs("usage: palette WIDTH HEIGHT <frames.rgb >mapped.rgb\n", stderr), 2;
  const int64_t pixels = (int64_t)width * height;
  uint8_t* frame = calloc(pixels, 3);
  int32_t* labels = calloc(pixels, sizeof *labels);
  if (frame == NULL || labels == NULL) return fputs("palette: out of memory\n", stderr), 1;

  /* Four levels of each channel to start with. */
  uint8_t palette[COLORS][3];
  for (int i = 0; i < COLORS * 3; ++i) palette[i / 3][i % 3] = (uint8_t)(85 * (i / 3 >> 2 * (i % 3) & 3));

  const nearkit_matrix rows = nearkit_matrix_of(frame, NEARKIT_UINT8, pixels, 3);
  const nearkit_matrix centers = nearkit_matrix_of(palette, NEARKIT_UINT8, COLORS, 3);
  nearkit_assigner* assigner;
  nearkit_aggregator* aggregator;
  check(nearkit_assigner_create(centers, NULL, &assigner));
  check(nearkit_aggregator_create(COLORS, 3, NULL, &aggregator));

  while (fread(frame, 3, pixels, stdin) == (size_t)pixels) {
    check(nearkit_assigner_run(assigner, rows, labels, NULL));
    check(nearkit_aggregator_add(aggregator, rows, labels, NULL));
    for (int64_t i = 0; i < pixels; ++i) memcpy(&frame[3 * i], palette[labels[i]], 3);
    if (fwrite(frame, 3, pixels, stdout) != (size_t)pixels) return perror("palette"), 1;

    /* Each colour moves to the mean of its pixels. */
    double sums[COLORS * 3], weights[COLORS];
    check(nearkit_aggregator_read(aggregator, sums, weights, NULL));
    check(nearkit_aggregator_clear(aggregator));
    for (int i = 0; i < COLORS * 3; ++i) {
      if (weights[i / 3] > 0) palette[i / 3][i % 3] = (uint8_t)(sums[i] / weights[i / 3] + 0.5);
    }
    check(nearkit_assigner_set_centers(assigner, centers));
  }

  nearkit_aggregator_destroy(aggregator);
  nearkit_assigner_destroy(assigner);
  free(labels);
  free(frame);
  return 0;
}
