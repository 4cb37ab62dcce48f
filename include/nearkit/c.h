/* nearkit for C99, for C++ before C++20, and for any language that can call C. docs/reference/api.md is its manual.
 *
 * Each call gives the bits of the C++ call of that name, whose header explains the options. Results go to the caller's
 * buffers, row after row without gaps. A buffer marked "or NULL" is optional. After a failure the buffers' contents are
 * unspecified, and no object has changed.
 *
 * Options may be NULL. They begin with their own size, and a field that is 0 takes its default:
 *
 *     nearkit_kmeans_options options = {.size = sizeof options, .seed = 1};
 *
 * Later versions only append fields, so a program keeps working with every later libnearkit_c.so.1.
 * A field `padding` is never read. It fills its struct, so that any further field changes the size.
 */
#ifndef NEARKIT_C_H
#define NEARKIT_C_H

#include <stddef.h>
#include <stdint.h>

#include "nearkit/version.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t nearkit_status;
enum {
  NEARKIT_OK,
  NEARKIT_FAILURE, /* Of a target or a device. */
  NEARKIT_INVALID_INPUT,
  NEARKIT_MEMORY_LIMIT, /* The limit in nearkit_execution is too small. */
  NEARKIT_CANCELLED,
  NEARKIT_OUT_OF_MEMORY
};

/* The cause and the place of this thread's last failure, or "". It is valid until the thread's next failure. */
const char* nearkit_last_error(void);

/* "major.minor.patch". */
const char* nearkit_version(void);

/* The best CPU target that is linked and that this machine can run. NULL if there is no memory to find out. */
const char* nearkit_best_target(void);

typedef int32_t nearkit_type;
enum {
  NEARKIT_INT8,
  NEARKIT_INT16,
  NEARKIT_INT32,
  NEARKIT_INT64,
  NEARKIT_UINT8,
  NEARKIT_UINT16,
  NEARKIT_UINT32,
  NEARKIT_UINT64,
  NEARKIT_FLOAT16,
  NEARKIT_BFLOAT16,
  NEARKIT_FLOAT32,
  NEARKIT_FLOAT64
};

/* Values in the caller's memory. Any strides and any alignment will do. Without strides, rows follow each other with no
 * gaps. Without a column's stride, a row's values are adjacent if the row's stride has room for them. Any other stride
 * of 0 repeats its values. */
typedef struct nearkit_matrix {
  const void* data;
  nearkit_type type;
  int64_t rows, cols;
  int64_t row_stride_bytes, col_stride_bytes;
} nearkit_matrix;

/* Rows that follow each other without gaps. */
nearkit_matrix nearkit_matrix_of(const void* data, nearkit_type type, int64_t rows, int64_t cols);

typedef int32_t nearkit_metric;
enum { NEARKIT_L2, NEARKIT_COSINE, NEARKIT_DOT };

/* Stands for a value of 0 in the options that are marked with it, where 0 itself takes the default. */
enum { NEARKIT_ZERO = -1 };

/* Where and with what a call runs. It is copied, so only `user` has to last as long as an object made with it. */
typedef struct nearkit_execution {
  size_t size;
  int32_t threads; /* 0: all that the process may use, but one for a prepared kernel. */
  const char* target;
  int64_t memory;
  const char* profile; /* The path of a tuning profile. */
  void* user;          /* Goes to the callbacks. */
  /* Called for each warning, before the call returns. */
  void (*warn)(void* user, const char* warning);
  /* Returning 0 cancels the call. */
  int (*progress)(void* user, const char* stage, int64_t done, int64_t total);
  /* Lends the application's threads. It has to see that job(argument) is called once, on any thread and at any time. */
  void (*submit)(void* user, void (*job)(void*), void* argument);
  /* Under a CUDA target, the CUstream or cudaStream_t to work in. Arrays and buffers may then be the device's memory.
   */
  void* stream;
} nearkit_execution;

/* Prepared kernels ---------------------------------------------------------------------------------------------------
 * Each serves one caller at a time. After a first call of a given shape and type, the same call allocates nothing and
 * starts no thread. A `create` that fails stores NULL, which `destroy` ignores. */

typedef struct nearkit_assigner nearkit_assigner;

typedef struct nearkit_assigner_options {
  size_t size;
  const nearkit_execution* execution;
  nearkit_metric metric;
  int32_t padding;
} nearkit_assigner_options;

nearkit_status nearkit_assigner_create(nearkit_matrix centers, const nearkit_assigner_options* options,
                                       nearkit_assigner** out);
/* labels: one for each row. distances: the same, or NULL. */
nearkit_status nearkit_assigner_run(nearkit_assigner* assigner, nearkit_matrix rows, int32_t* labels,
                                    double* distances);
nearkit_status nearkit_assigner_set_centers(nearkit_assigner* assigner, nearkit_matrix centers);
void nearkit_assigner_destroy(nearkit_assigner* assigner);

typedef struct nearkit_aggregator nearkit_aggregator;

typedef struct nearkit_aggregator_options {
  size_t size;
  const nearkit_execution* execution;
} nearkit_aggregator_options;

nearkit_status nearkit_aggregator_create(int64_t k, int64_t cols, const nearkit_aggregator_options* options,
                                         nearkit_aggregator** out);
/* labels: one for each row. weights: the same, or NULL. */
nearkit_status nearkit_aggregator_add(nearkit_aggregator* aggregator, nearkit_matrix rows, const int32_t* labels,
                                      const double* weights);
nearkit_status nearkit_aggregator_merge(nearkit_aggregator* aggregator, const nearkit_aggregator* other);
/* sums: k * cols. weights and counts: k. Each may be NULL. */
nearkit_status nearkit_aggregator_read(nearkit_aggregator* aggregator, double* sums, double* weights, int64_t* counts);
nearkit_status nearkit_aggregator_clear(nearkit_aggregator* aggregator);
void nearkit_aggregator_destroy(nearkit_aggregator* aggregator);

typedef struct nearkit_scanner nearkit_scanner;

typedef struct nearkit_scanner_options {
  size_t size;
  const nearkit_execution* execution;
} nearkit_scanner_options;

nearkit_status nearkit_scanner_create(const nearkit_scanner_options* options, nearkit_scanner** out);
/* values: one column. sums: one for each row. */
nearkit_status nearkit_scanner_run_int64(nearkit_scanner* scanner, nearkit_matrix values, int64_t* sums);
nearkit_status nearkit_scanner_run_float64(nearkit_scanner* scanner, nearkit_matrix values, double* sums);
void nearkit_scanner_destroy(nearkit_scanner* scanner);

/* Neighbours ------------------------------------------------------------------------------------------------------ */

/* Where queries are NULL, the base is searched for its own rows, and each leaves itself out. */

typedef struct nearkit_nearest_options {
  size_t size;
  const nearkit_execution* execution;
  nearkit_metric metric;
  const uint8_t* allowed; /* For each row of the base, 1 if it may be found and 0 if not. */
} nearkit_nearest_options;

/* indices: k for each query. distances: the same, or NULL. */
nearkit_status nearkit_nearest(nearkit_matrix base, const nearkit_matrix* queries, int64_t k,
                               const nearkit_nearest_options* options, int64_t* indices, double* distances);

/* The library makes these, since only a search can tell their size. The neighbours of query i are at offsets[i] up to
 * offsets[i + 1]. */
typedef struct nearkit_pairs {
  int64_t queries;
  const int64_t* offsets;
  const int64_t* indices;
  const double* distances;
} nearkit_pairs;

nearkit_status nearkit_within(nearkit_matrix base, const nearkit_matrix* queries, double radius,
                              const nearkit_nearest_options* options, nearkit_pairs** out);
void nearkit_pairs_destroy(nearkit_pairs* pairs);

typedef struct nearkit_duplicate_options {
  size_t size;
  const nearkit_execution* execution;
  nearkit_metric metric;
  const int32_t* partition; /* For each row, or NULL. Only rows with the same value are compared or merged. */
} nearkit_duplicate_options;

/* groups: for each row, the lowest row that a chain of pairs within the radius joins to it. */
nearkit_status nearkit_duplicate_groups(nearkit_matrix data, double radius, const nearkit_duplicate_options* options,
                                        int64_t* groups);

/* A packed copy of a base. It never changes, and its searchers keep what they need of it when it is destroyed. */
typedef struct nearkit_index nearkit_index;

typedef struct nearkit_index_options {
  size_t size;
  const nearkit_execution* execution;
  nearkit_metric metric;
  int32_t padding;
} nearkit_index_options;

nearkit_status nearkit_index_create(nearkit_matrix base, const nearkit_index_options* options, nearkit_index** out);
nearkit_status nearkit_index_load(const char* path, const nearkit_execution* execution, nearkit_index** out);
nearkit_status nearkit_index_save(const nearkit_index* index, const char* path);
/* Its rows, as SearchIndex::base gives them, and its metric. Each may be NULL. */
nearkit_status nearkit_index_base(const nearkit_index* index, nearkit_matrix* base, nearkit_metric* metric);
void nearkit_index_destroy(nearkit_index* index);

typedef struct nearkit_search_options {
  size_t size;
  const nearkit_execution* execution;
  const uint8_t* allowed;
} nearkit_search_options;

/* As nearkit_nearest and nearkit_within, from any number of threads at once. */
nearkit_status nearkit_index_search(const nearkit_index* index, const nearkit_matrix* queries, int64_t k,
                                    const nearkit_search_options* options, int64_t* indices, double* distances);
nearkit_status nearkit_index_within(const nearkit_index* index, const nearkit_matrix* queries, double radius,
                                    const nearkit_search_options* options, nearkit_pairs** out);
/* The same search among each query's row of candidates, in which -1 is none. Indices that are left over are -1. */
nearkit_status nearkit_index_rerank(const nearkit_index* index, nearkit_matrix queries, nearkit_matrix candidates,
                                    int64_t k, const nearkit_search_options* options, int64_t* indices,
                                    double* distances);

/* A prepared kernel. Each thread that searches an index needs its own. */
typedef struct nearkit_searcher nearkit_searcher;

typedef struct nearkit_searcher_options {
  size_t size;
  const nearkit_execution* execution;
} nearkit_searcher_options;

nearkit_status nearkit_searcher_create(const nearkit_index* index, int64_t k, const nearkit_searcher_options* options,
                                       nearkit_searcher** out);
/* indices: k for each query. distances: the same, or NULL. */
nearkit_status nearkit_searcher_run(nearkit_searcher* searcher, nearkit_matrix queries, int64_t* indices,
                                    double* distances);
void nearkit_searcher_destroy(nearkit_searcher* searcher);

/* k-means ------------------------------------------------------------------------------------------------------------
 * Here and below, a summary may be NULL, and otherwise the caller sets its size. */

enum { NEARKIT_INIT_KMEANS_PLUSPLUS = 1, NEARKIT_INIT_RANDOM, NEARKIT_INIT_HIERARCHICAL, NEARKIT_INIT_OPTIMAL };

typedef struct nearkit_kmeans_options {
  size_t size;
  const nearkit_execution* execution;
  nearkit_metric metric;
  int32_t init; /* NEARKIT_INIT_KMEANS_PLUSPLUS */
  const nearkit_matrix* initial_centers;
  const double* weights; /* One for each row. */
  uint64_t seed;
  int32_t candidates;
  int32_t n_init;         /* 1 */
  int32_t max_iter;       /* 100, or NEARKIT_ZERO */
  double min_improvement; /* 1e-4, or NEARKIT_ZERO */
  double tol;
} nearkit_kmeans_options;

typedef struct nearkit_kmeans_summary {
  size_t size;
  double inertia;
  int32_t iterations, converged;
} nearkit_kmeans_summary;

/* centers: k * cols. labels: one for each row, or NULL. counts: k, or NULL. */
nearkit_status nearkit_kmeans(nearkit_matrix data, int64_t k, const nearkit_kmeans_options* options, double* centers,
                              int32_t* labels, int64_t* counts, nearkit_kmeans_summary* summary);

/* Where `weights` or `initial_centers` is NULL, the problem takes that of the options. */
typedef struct nearkit_kmeans_problem {
  nearkit_matrix data;
  const double* weights;
  const nearkit_matrix* initial_centers;
} nearkit_kmeans_problem;

/* The outputs hold one problem after another. centers: k * cols for each. The others may be NULL. labels: one for each
 * of its rows. counts: k for each. inertias, iterations and converged: one for each. */
nearkit_status nearkit_kmeans_batch(const nearkit_kmeans_problem* problems, int64_t count, int64_t k,
                                    const nearkit_kmeans_options* options, double* centers, int32_t* labels,
                                    int64_t* counts, double* inertias, int32_t* iterations, uint8_t* converged);

/* Codebooks ------------------------------------------------------------------------------------------------------- */

typedef struct nearkit_codebook_options {
  size_t size;
  const nearkit_execution* execution;
  int32_t init;          /* NEARKIT_INIT_RANDOM */
  const double* weights; /* One for each row. */
  uint64_t seed;
  int32_t candidates;
  int32_t n_init;         /* 1 */
  int32_t max_iter;       /* 25, or NEARKIT_ZERO */
  double min_improvement; /* 1e-4, or NEARKIT_ZERO */
  double tol;
} nearkit_codebook_options;

/* centers: k * cols, as subspaces * k rows. inertias and iterations: one for each subspace, or NULL. */
nearkit_status nearkit_train_codebooks(nearkit_matrix data, int64_t subspaces, int64_t k,
                                       const nearkit_codebook_options* options, double* centers, double* inertias,
                                       int32_t* iterations);

typedef struct nearkit_encode_options {
  size_t size;
  const nearkit_execution* execution;
} nearkit_encode_options;

/* codes: one for each row and subspace. */
nearkit_status nearkit_encode_uint8(nearkit_matrix data, nearkit_matrix centers, int64_t subspaces,
                                    const nearkit_encode_options* options, uint8_t* codes);
nearkit_status nearkit_encode_uint16(nearkit_matrix data, nearkit_matrix centers, int64_t subspaces,
                                     const nearkit_encode_options* options, uint16_t* codes);

/* Colours --------------------------------------------------------------------------------------------------------- */

typedef struct nearkit_image {
  const uint8_t* pixels;
  int64_t width, height, channels;
  int64_t line_stride_bytes; /* 0 means width * channels. */
} nearkit_image;

enum { NEARKIT_SPACE_RGB, NEARKIT_SPACE_LAB };

typedef struct nearkit_quantize_options {
  size_t size;
  const nearkit_execution* execution;
  int32_t space;
  int32_t dither;
  int32_t max_iter; /* 100, or NEARKIT_ZERO */
  uint64_t seed;
} nearkit_quantize_options;

typedef struct nearkit_quantize_summary {
  size_t size;
  int64_t colors; /* At most k. The rest of the palette repeats the last one. */
  double psnr;
  int32_t iterations;
  int32_t padding;
} nearkit_quantize_summary;

/* palette: k * channels. indices: height * width, or NULL. */
nearkit_status nearkit_quantize(nearkit_image image, int64_t k, const nearkit_quantize_options* options,
                                uint8_t* palette, int32_t* indices, nearkit_quantize_summary* summary);

/* Interpolation --------------------------------------------------------------------------------------------------- */

typedef struct nearkit_interpolate_options {
  size_t size;
  const nearkit_execution* execution;
  int64_t k;     /* 11 */
  double power;  /* 1, or NEARKIT_ZERO */
  double radius; /* No limit, or NEARKIT_ZERO */
  int32_t lonlat;
  int32_t padding;
} nearkit_interpolate_options;

typedef struct nearkit_interpolate_summary {
  size_t size;
  int64_t no_class; /* The class of a query that has no point within the radius. */
  double bounds[4]; /* Of a grid: xmin, ymin, xmax and ymax. */
} nearkit_interpolate_summary;

/* Give one of the two outputs, and NULL for the other. means: values.cols for each query. classes: each query's
 * majority. */
nearkit_status nearkit_interpolate(nearkit_matrix points, nearkit_matrix values, nearkit_matrix queries,
                                   const nearkit_interpolate_options* options, double* means, int64_t* classes,
                                   nearkit_interpolate_summary* summary);

/* The same for the cells of a grid, from the north. bounds: xmin, ymin, xmax and ymax, or NULL for the points'. */
nearkit_status nearkit_interpolate_grid(nearkit_matrix points, nearkit_matrix values, int64_t width, int64_t height,
                                        const double* bounds, const nearkit_interpolate_options* options, double* means,
                                        int64_t* classes, nearkit_interpolate_summary* summary);

/* KL divergence --------------------------------------------------------------------------------------------------- */

enum { NEARKIT_REDUCTION_MEAN, NEARKIT_REDUCTION_SUM, NEARKIT_REDUCTION_NONE };
enum { NEARKIT_DIRECTION_FORWARD, NEARKIT_DIRECTION_REVERSE };

typedef struct nearkit_kl_options {
  size_t size;
  const nearkit_execution* execution;
  int32_t reduction, direction, symmetric, logits;
  double clip;         /* No limit */
  const uint8_t* mask; /* One for each row. */
  /* One of these may take the gradient: a value for each of logp's. */
  float* gradient_float32;
  double* gradient_float64;
} nearkit_kl_options;

typedef struct nearkit_kl_summary {
  size_t size;
  double min, max; /* Among the rows. */
} nearkit_kl_summary;

/* values: one, or under NEARKIT_REDUCTION_NONE one for each row. */
nearkit_status nearkit_kl_divergence(nearkit_matrix logp, nearkit_matrix reference, const nearkit_kl_options* options,
                                     double* values, nearkit_kl_summary* summary);

#ifdef __cplusplus
}
#endif

#endif
