#include "c/boundary.h"

using namespace nearkit;
using namespace nearkit::c;

namespace {

template <class Code>
nearkit_status encode_as(const nearkit_matrix& data, const nearkit_matrix& centers, int64_t subspaces,
                         const nearkit_encode_options* options, Code* codes) {
  return guarded([&] {
    const Options given(options);
    const std::span<Code> room = buffer(required("codes", codes), data.rows, std::max<int64_t>(subspaces, 0));
    given.caller.warn(encode(view_of(data), view_of(centers), subspaces, room, {given.caller.execution()}).warnings);
  });
}

}  // namespace

nearkit_status nearkit_train_codebooks(nearkit_matrix data, int64_t subspaces, int64_t k,
                                       const nearkit_codebook_options* options, double* centers, double* inertias,
                                       int32_t* iterations) {
  return guarded([&] {
    const Options given(options);
    required("centers", centers);
    auto all = fit_options<CodebookOptions>(given);
    all.weights = buffer(given.weights, data.rows);
    const CodebookResult books = train_codebooks(view_of(data), subspaces, k, all);
    given.caller.deliver(books, books.centers.values, centers);
    given.caller.deliver(books, books.inertias, inertias);
    given.caller.deliver(books, books.iterations, iterations);
    given.caller.warn(books.warnings);
  });
}

nearkit_status nearkit_encode_uint8(nearkit_matrix data, nearkit_matrix centers, int64_t subspaces,
                                    const nearkit_encode_options* options, uint8_t* codes) {
  return encode_as(data, centers, subspaces, options, codes);
}

nearkit_status nearkit_encode_uint16(nearkit_matrix data, nearkit_matrix centers, int64_t subspaces,
                                     const nearkit_encode_options* options, uint16_t* codes) {
  return encode_as(data, centers, subspaces, options, codes);
}
