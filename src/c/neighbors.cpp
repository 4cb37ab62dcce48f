#include "c/boundary.h"

using namespace nearkit;
using namespace nearkit::c;

nearkit_status nearkit_nearest(nearkit_matrix base, nearkit_matrix queries, int64_t k,
                               const nearkit_nearest_options* options, int64_t* indices, double* distances) {
  return guarded([&] {
    const Options given(options);
    required("indices", indices);
    const NearestResult result =
        nearest(view_of(base), view_of(queries),
                {.k = k, .metric = static_cast<Metric>(given.metric), .execution = given.caller.execution()});
    deliver(result.indices.values, indices);
    deliver(result.distances.values, distances);
    given.caller.warn(result.warnings);
  });
}

struct nearkit_index {
  SearchIndex index;
};

nearkit_status nearkit_index_create(nearkit_matrix base, const nearkit_index_options* options, nearkit_index** out) {
  return create(options, out, [&](const auto& given) {
    return nearkit_index{SearchIndex(view_of(base), {static_cast<Metric>(given.metric), given.caller.execution()})};
  });
}

void nearkit_index_destroy(nearkit_index* index) { delete index; }

struct nearkit_searcher {
  Searcher kernel;
  int64_t k;
};

nearkit_status nearkit_searcher_create(const nearkit_index* index, int64_t k, const nearkit_searcher_options* options,
                                       nearkit_searcher** out) {
  return create(options, out, [&](const auto& given) {
    return nearkit_searcher{Searcher(required("index", index)->index, {k, given.caller.execution()}), k};
  });
}

nearkit_status nearkit_searcher_run(nearkit_searcher* searcher, nearkit_matrix queries, int64_t* indices,
                                    double* distances) {
  return guarded([&] {
    auto& [kernel, k] = *required("searcher", searcher);
    if (queries.rows != 0) required("indices", indices);
    kernel.run(view_of(queries), buffer(indices, queries.rows, k), buffer(distances, queries.rows, k));
  });
}

void nearkit_searcher_destroy(nearkit_searcher* searcher) { delete searcher; }
