#include <memory>
#include <numeric>

#include "cli/arguments/fit_arguments.h"
#include "cli/files/files.h"
#include "files/naming.h"
#include "nearkit/codebooks.h"

namespace nearkit::cli {
namespace {

struct Request {
  std::string data, weights, given_centers, centers, codes;
  int64_t subspaces = 0, k = 0;  ///< 0 where not given.
  CodebookOptions options;
  TableOptions table;
};

/// Reads what --centers wrote: three axes, or in a table the subspaces one after another.
Matrix<double> read_centers(Files& files, const Request& request) {
  const MatrixView view = files.read_matrix("centers");
  const std::vector<int64_t>& shape = files.shape("centers");
  if (shape.size() == 3 && shape[0] != request.subspaces) {
    io::reject(request.given_centers, ": has ", counted(shape[0], "subspace"), ", but --subspaces is ",
               request.subspaces);
  }
  const int64_t width = shape.size() == 3 ? shape[2] : view.cols();
  return {view.rows() * view.cols() / width, width, in_float64(view).values};
}

void run(const Request& request, const CommonOptions& common) {
  const bool trains = request.given_centers.empty();
  if (!trains && (request.codes.empty() || request.k > 0))
    throw UsageError("--use-centers needs --codes, and takes no -k");
  CodebookResult books;
  Matrix<uint8_t> short_codes;
  Matrix<uint16_t> long_codes;
  const int64_t subspaces = request.subspaces;
  const auto k = [&] { return books.centers.rows / subspaces; };
  Files files({{"data", request.data}, {"weights", request.weights}, {"centers", request.given_centers}}, common,
              request.table);
  files.add_array_writer(request.centers, [&](io::Sink& sink, io::ArrayFormat format) {
    io::write_values(sink, format, books.centers.values, std::array{subspaces, k(), books.centers.cols});
  });
  files.add_array_writer(request.codes, [&](io::Sink& sink, io::ArrayFormat format) {
    short_codes.rows > 0 ? io::write_array(sink, format, short_codes) : io::write_array(sink, format, long_codes);
  });
  const MatrixView data = files.read_data("data");

  Report report;
  if (trains) {
    CodebookOptions options = request.options;
    if (!request.weights.empty()) options.weights = files.read_vector("weights");
    books = files.run(report, options.execution,
                      [&] { return train_codebooks(data, subspaces, request.k > 0 ? request.k : 256, options); });
  } else {
    books.centers = read_centers(files, request);
  }
  const auto encode_to = [&](auto& codes) {
    // More subspaces than columns are refused below.
    const int64_t count = data.rows() * std::min(subspaces, data.cols());
    files.count_memory(count * static_cast<int64_t>(sizeof codes.values[0]));
    codes = {data.rows(), subspaces};
    codes.values.resize(count);
    EncodeOptions options;
    Report encoding;
    files.run(trains ? encoding : report, options.execution,
              [&] { return encode(data, books.centers, subspaces, std::span(codes.values), options); });
    report.seconds += encoding.seconds;
  };
  if (!request.codes.empty()) k() <= 256 ? encode_to(short_codes) : encode_to(long_codes);

  report.fields = {{"rows", data.rows()}, {"columns", data.cols()}, {"subspaces", subspaces}, {"k", k()}};
  report.say("data", data.rows(), " x ", data.cols());
  report.say("codebooks", subspaces, " of ", counted(k(), "center"), " and ", counted(books.centers.cols, "column"));
  if (trains) {
    report.fields.emplace_back("inertias", books.inertias);
    report.fields.emplace_back("iterations", std::vector<int64_t>(books.iterations.begin(), books.iterations.end()));
    report.say("inertia", std::accumulate(books.inertias.begin(), books.inertias.end(), 0.0));
  }
  report.say_time();
  files.commit(report);
}

}  // namespace

Command codebooks_command() {
  const auto request = std::make_shared<Request>();
  std::vector<Argument> arguments{
      {"DATA", "", "The rows", name(request->data), true},
      {"--subspaces", "M", "The number of equal slices of the columns", integer(request->subspaces, 1), true},
      {"-k", "K", "The centers of each slice (default: 256)", integer(request->k, 1, 1 << 16)},
      {"--init", "HOW", "random (default) or k-means++",
       choice(request->options.init, {{"random", Init::random}, {"k-means++", Init::kmeans_plusplus}})},
      {"--centers", "OUT", "Write the centers, as .npy with 3 axes or as .csv", name(request->centers)},
      {"--codes", "OUT", "Write each row's M codes, as .npy or .csv", name(request->codes)},
      {"--use-centers", "FILE", "Encode with the centers that --centers wrote, and fit none",
       name(request->given_centers)},
  };
  add_fit_arguments(arguments, request->options, request->weights);
  add_table_arguments(arguments, request->table);
  return {"codebooks", "Fit K centers to each slice of the columns, for product quantization", std::move(arguments),
          [request](const CommonOptions& common) { run(*request, common); }};
}

}  // namespace nearkit::cli
