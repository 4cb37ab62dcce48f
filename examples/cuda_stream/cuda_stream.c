/* Labels rows that are on a GPU, within the program's own stream. It uses CUDA's driver API; a program of the runtime
 * API passes its cudaStream_t and what cudaMalloc returned in just the same way. */
#include <cuda.h>
#include <nearkit/c.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 600, COLS = 32, K = 3 };

static void check(nearkit_status status) {
  if (status == NEARKIT_OK) return;
  fprintf(stderr, "cuda_stream: %s\n", nearkit_last_error());
  exit(1);
}

static void check_cuda(CUresult status) {
  if (status == CUDA_SUCCESS) return;
  fprintf(stderr, "cuda_stream: CUDA's status is %d\n", (int)status);
  exit(1);
}

int main(void) {
  /* Row i lies near the center i % K. */
  static float rows[ROWS][COLS], centers[K][COLS];
  static int32_t labels[ROWS];
  for (int i = 0; i < ROWS * COLS; ++i) rows[i / COLS][i % COLS] = (float)(10 * (i / COLS % K) + i % 7 % 3);
  for (int i = 0; i < K * COLS; ++i) centers[i / COLS][i % COLS] = (float)(10 * (i / COLS));

  /* nearkit works in the device's primary context, as the runtime API does. */
  CUdevice device;
  CUcontext context;
  CUstream stream;
  CUdeviceptr device_rows, device_labels;
  check_cuda(cuInit(0));
  check_cuda(cuDeviceGet(&device, 0));
  check_cuda(cuDevicePrimaryCtxRetain(&context, device));
  check_cuda(cuCtxPushCurrent(context));
  check_cuda(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  check_cuda(cuMemAlloc(&device_rows, sizeof rows));
  check_cuda(cuMemAlloc(&device_labels, sizeof labels));

  const nearkit_execution execution = {.size = sizeof execution, .target = "cuda:0", .stream = stream};
  const nearkit_assigner_options options = {.size = sizeof options, .execution = &execution};
  nearkit_assigner* assigner;
  check(nearkit_assigner_create(nearkit_matrix_of(centers, NEARKIT_FLOAT32, K, COLS), &options, &assigner));

  /* The copy stands for the kernels that make the rows. Nothing waits for it but the stream. */
  check_cuda(cuMemcpyHtoDAsync(device_rows, rows, sizeof rows, stream));
  const nearkit_matrix on_device = nearkit_matrix_of((const void*)device_rows, NEARKIT_FLOAT32, ROWS, COLS);
  check(nearkit_assigner_run(assigner, on_device, (int32_t*)device_labels, NULL));
  check_cuda(cuMemcpyDtoHAsync(labels, device_labels, sizeof labels, stream));
  check_cuda(cuStreamSynchronize(stream));

  int wrong = 0;
  for (int i = 0; i < ROWS; ++i) wrong += labels[i] != i % K;
  printf("%d of %d labels are wrong\n", wrong, ROWS);

  nearkit_assigner_destroy(assigner);
  check_cuda(cuMemFree(device_labels));
  check_cuda(cuMemFree(device_rows));
  return wrong != 0;
}
