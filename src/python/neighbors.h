// The calls of nearkit._core that find neighbours.
#pragma once

#include <nanobind/stl/vector.h>

#include "jobs/neighbors/bindings.h"
#include "jobs/neighbors/sparse_search.h"
#include "nearkit/nearest.h"
#include "python/call.h"
#include "python/files.h"
#include "python/shards.h"
#include "python/sparse.h"

namespace nearkit::python {

inline nb::object to_python(NearestResult result) { return take_fields(result.distances, result.indices); }

inline nb::object to_python(WithinResult result) {
  return take_fields(result.offsets, result.distances, result.indices);
}

/// Runs search(the queries), or where they are None search(std::nullopt).
nb::object run_search(Call& call, const auto& search) {
  const bool given = call.given("queries");
  const MatrixView queries = call.matrix("queries");
  return to_python(call.run([&] { return given ? search(queries) : search(std::nullopt); }));
}

/// Runs search(the queries or none, a room). The results stay on the device if the call's arrays are there.
nb::object run_top_search(Call& call, const MatrixView& base, int64_t k, const auto& search) {
  const std::optional<MatrixView> queries =
      call.given("queries") ? std::optional(call.matrix("queries")) : std::nullopt;
  const int64_t rows = queries.value_or(base).rows(), slots = k <= base.rows() ? std::max<int64_t>(k, 0) : 0;
  const auto distances = call.room_on_device<double>("f8", rows, slots);
  const auto indices = call.room_on_device<int64_t>("i8", rows, slots);
  NearestResult result =
      call.run([&] { return search(queries, detail::NeighborRoom{indices.first, distances.first}); });
  return indices.array ? nb::make_tuple(distances.array, indices.array) : to_python(std::move(result));
}

inline nb::object call_nearest(DeviceCall& call) {
  const NearestOptions options{call.integer<int64_t>("k"), any_metric(call), call.execution(), call.vector("allowed")};
  if (ShardRows::describes(call["base"])) {
    ShardRows shards(call["base"]);
    const MatrixView queries = call.matrix("queries");
    return to_python(call.run([&] { return nearest(shards, queries, options); }));
  }
  const MatrixView base = call.matrix("base");
  return run_top_search(call, base, options.k,
                        [&](auto queries, auto room) { return detail::nearest_into(base, queries, options, room); });
}

inline nb::object call_within(DeviceCall& call) {
  const MatrixView base = call.matrix("base");
  const double radius = call.real("radius");
  const WithinOptions options{any_metric(call), call.execution(), call.vector("allowed")};
  return run_search(call, [&](auto queries) { return within(base, queries, radius, options); });
}

/// Takes either k or a radius.
inline nb::object search_sparse(Call& call) {
  const BorrowedSparse base(call["base"]);
  detail::SparseSearch search{base.view, {}, center_metric(call), call.execution()};
  std::optional<BorrowedSparse> queries;
  if (BorrowedSparse::describes(call["queries"])) {
    search.queries = queries.emplace(call["queries"]).view;
  } else if (call.given("queries")) {
    search.queries = call.matrix("queries");
  }
  if (call.given("k"))
    return to_python(call.run([&, k = call.integer<int64_t>("k")] { return sparse_nearest(search, k); }));
  return to_python(call.run([&, radius = call.real("radius")] { return sparse_within(search, radius); }));
}

inline nb::object transform_sparse(Call& call) {
  const BorrowedSparse rows(call["X"]);
  const MatrixView centers = call.matrix("centers");
  const PairwiseOptions options{center_metric(call), call.execution()};
  return to_numpy(call.run([&] { return detail::sparse_transform(rows.view, centers, options); }).distances);
}

inline nb::object call_duplicate_groups(Call& call) {
  const double radius = call.real("radius");
  const DuplicateOptions options{center_metric(call), call.execution(), call.vector("partition")};
  const auto find = [&](auto&& data) {
    return to_numpy(call.run([&] { return duplicate_groups(data, radius, options); }).groups);
  };
  return ShardRows::describes(call["data"]) ? find(ShardRows(call["data"])) : find(call.matrix("data"));
}

inline SearchIndex make_index(DeviceCall& call) {
  const MatrixView base = call.matrix("base");
  const SearchIndexOptions options{any_metric(call), call.execution(),
                                   nb::cast<std::vector<std::string>>(call["column_names"])};
  return call.run([&] { return SearchIndex(base, options); });
}

inline SearchIndex load_index(Call& call) {
  const Execution execution = call.execution();
  return run_on_file(call, "path", [&](const std::string& path) { return SearchIndex::load(path, execution); });
}

inline void save_index(Call& call, const SearchIndex& index) {
  run_on_file(call, "path", [&](const std::string& path) { index.save(path); });
}

inline nb::object search_index(DeviceCall& call, const SearchIndex& index) {
  const SearchOptions options{call.integer<int64_t>("k"), call.execution(), call.vector("allowed")};
  return run_top_search(call, detail::outline_of(index), options.k,
                        [&](auto queries, auto room) { return detail::search_into(index, queries, options, room); });
}

inline nb::object search_index_within(DeviceCall& call, const SearchIndex& index) {
  const double radius = call.real("radius");
  const SearchWithinOptions options{call.execution(), call.vector("allowed")};
  return run_search(call, [&](auto queries) { return index.within(queries, radius, options); });
}

inline nb::object rerank_candidates(Call& call, const SearchIndex& index) {
  const MatrixView queries = call.matrix("queries"), candidates = call.matrix("candidates");
  const SearchOptions options{call.integer<int64_t>("k"), call.execution(), call.vector("allowed")};
  return to_python(call.run([&] { return index.rerank(queries, candidates, options); }));
}

/// The bytes of some dense rows of the index, and the number of their type.
inline nb::object index_rows(const SearchIndex& index, bool as_kept) {
  const MatrixView rows = as_kept ? detail::kept_rows(index) : index.base();
  const std::initializer_list<size_t> shape{static_cast<size_t>(rows.rows()),
                                            static_cast<size_t>(rows.row_stride_bytes())};
  const nb::object bytes =
      nb::ndarray<nb::numpy, nb::ro>(rows.data(), shape, nb::find(index), {}, nb::dtype<uint8_t>()).cast();
  return nb::make_tuple(bytes, static_cast<int>(rows.type()));
}

inline nb::object call_pairwise_distances(DeviceCall& call) {
  const MatrixView a = call.matrix("a"), b = call.matrix("b");
  const PairwiseOptions options{any_metric(call), call.execution()};
  const auto room = call.room_on_device<double>("f8", a.rows(), b.rows());
  PairwiseResult result = call.run([&] { return detail::pairwise_into(a, b, options, room.first); });
  return room.array ? room.array : to_numpy(std::move(result.distances));
}

inline void define_neighbors(nb::module_& module) {
  module.def("nearest", by_keywords(call_nearest));
  module.def("within", by_keywords(call_within));
  module.def("search_sparse", by_keywords(search_sparse));
  module.def("transform_sparse", by_keywords(transform_sparse));
  module.def("duplicate_groups", by_keywords(call_duplicate_groups));
  module.def("pairwise_distances", by_keywords(call_pairwise_distances));
  module.def("make_index", by_keywords(make_index));
  module.def("load_index", by_keywords(load_index));
  nb::class_<SearchIndex>(module, "Index")
      .def("search", by_keywords(search_index))
      .def("within", by_keywords(search_index_within))
      .def("save", by_keywords(save_index))
      .def("rerank", by_keywords(rerank_candidates))
      .def("rows", index_rows)
      .def("shape",
           [](const SearchIndex& index) {
             return nb::make_tuple(detail::outline_of(index).rows(), detail::outline_of(index).cols());
           })
      .def("metric", [](const SearchIndex& index) { return static_cast<int>(index.metric()); })
      .def("column_names", &SearchIndex::column_names);
}

}  // namespace nearkit::python
