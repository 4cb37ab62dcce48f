#include "c/boundary.h"
#include "jobs/neighbors/bindings.h"

using namespace nearkit;
using namespace nearkit::c;

namespace {

/// Calls search(the view), or without queries search(std::nullopt).
auto with_queries(const nearkit_matrix* queries, const auto& search) {
  return queries != nullptr ? search(view_of(*queries)) : search(std::nullopt);
}

std::optional<MatrixView> view_or_none(const nearkit_matrix* queries) {
  return queries != nullptr ? std::optional(view_of(*queries)) : std::nullopt;
}

struct OwnedPairs : nearkit_pairs {
  WithinResult result;
};

nearkit_pairs* to_pairs(WithinResult result, const Caller& caller) {
  caller.warn(result.warnings);
  // Moving the vectors leaves their values in place.
  const nearkit_pairs pairs{std::ssize(result.offsets) - 1, result.offsets.data(), result.indices.data(),
                            result.distances.data()};
  return new OwnedPairs{pairs, std::move(result)};
}

}  // namespace

nearkit_status nearkit_nearest(nearkit_matrix base, const nearkit_matrix* queries, int64_t k,
                               const nearkit_nearest_options* options, int64_t* indices, double* distances) {
  return guarded([&] {
    const Options given(options);
    required("indices", indices);
    const NearestOptions all{k, static_cast<Metric>(given.metric), given.caller.execution(),
                             buffer(given.allowed, base.rows)};
    given.caller.warn(detail::nearest_into(view_of(base), view_or_none(queries), all, {indices, distances}).warnings);
  });
}

nearkit_status nearkit_within(nearkit_matrix base, const nearkit_matrix* queries, double radius,
                              const nearkit_nearest_options* options, nearkit_pairs** out) {
  return guarded([&] {
    *required("out", out) = nullptr;
    const Options given(options);
    const WithinOptions all{static_cast<Metric>(given.metric), given.caller.execution(),
                            buffer(given.allowed, base.rows)};
    *out = to_pairs(with_queries(queries, [&](auto rows) { return within(view_of(base), rows, radius, all); }),
                    given.caller);
  });
}

void nearkit_pairs_destroy(nearkit_pairs* pairs) { delete static_cast<OwnedPairs*>(pairs); }

nearkit_status nearkit_duplicate_groups(nearkit_matrix data, double radius, const nearkit_duplicate_options* options,
                                        int64_t* groups) {
  return guarded([&] {
    const Options given(options);
    required("groups", groups);
    const DuplicateResult result = duplicate_groups(
        view_of(data), radius,
        {static_cast<Metric>(given.metric), given.caller.execution(), buffer(given.partition, data.rows)});
    given.caller.deliver(result, result.groups, groups);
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

nearkit_status nearkit_index_load(const char* path, const nearkit_execution* execution, nearkit_index** out) {
  const nearkit_index_options options{sizeof options, execution, NEARKIT_L2, 0};
  return create(&options, out, [&](const auto& given) {
    return nearkit_index{SearchIndex::load(required("path", path), given.caller.execution())};
  });
}

nearkit_status nearkit_index_save(const nearkit_index* index, const char* path) {
  return guarded([&] { required("index", index)->index.save(required("path", path)); });
}

nearkit_status nearkit_index_base(const nearkit_index* index, nearkit_matrix* base, nearkit_metric* metric) {
  return guarded([&] {
    const SearchIndex& searched = required("index", index)->index;
    if (metric != nullptr) *metric = static_cast<nearkit_metric>(searched.metric());
    if (base == nullptr) return;
    const MatrixView rows = searched.base();
    *base = nearkit_matrix_of(rows.data(), static_cast<nearkit_type>(rows.type()), rows.rows(), rows.cols());
  });
}

void nearkit_index_destroy(nearkit_index* index) { delete index; }

nearkit_status nearkit_index_search(const nearkit_index* index, const nearkit_matrix* queries, int64_t k,
                                    const nearkit_search_options* options, int64_t* indices, double* distances) {
  return guarded([&] {
    const Options given(options);
    const SearchIndex& base = required("index", index)->index;
    required("indices", indices);
    const SearchOptions all{k, given.caller.execution(), buffer(given.allowed, detail::outline_of(base).rows())};
    given.caller.warn(detail::search_into(base, view_or_none(queries), all, {indices, distances}).warnings);
  });
}

nearkit_status nearkit_index_within(const nearkit_index* index, const nearkit_matrix* queries, double radius,
                                    const nearkit_search_options* options, nearkit_pairs** out) {
  return guarded([&] {
    *required("out", out) = nullptr;
    const Options given(options);
    const SearchIndex& base = required("index", index)->index;
    const SearchWithinOptions all{given.caller.execution(), buffer(given.allowed, detail::outline_of(base).rows())};
    *out = to_pairs(with_queries(queries, [&](auto rows) { return base.within(rows, radius, all); }), given.caller);
  });
}

nearkit_status nearkit_index_rerank(const nearkit_index* index, nearkit_matrix queries, nearkit_matrix candidates,
                                    int64_t k, const nearkit_search_options* options, int64_t* indices,
                                    double* distances) {
  return guarded([&] {
    const Options given(options);
    const SearchIndex& base = required("index", index)->index;
    required("indices", indices);
    const SearchOptions all{k, given.caller.execution(), buffer(given.allowed, detail::outline_of(base).rows())};
    given.caller.warn(
        detail::rerank_into(base, view_of(queries), view_of(candidates), all, {indices, distances}).warnings);
  });
}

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
