#include "cli/interpolate/job.h"
#include "io/archive.h"

namespace nearkit::cli {
namespace {

constexpr io::ArchiveFormat kFormat{"nearkit.interpolation", 1};

InterpolationJob read_archive(const io::ArchiveReader& archive) {
  InterpolationJob job;
  const auto matrix = [&](std::string_view name) {
    io::Shaped<double> array = archive.reals(name, 2);
    return job.hold(std::move(array.values), array.shape[1]);
  };
  const auto expect_count = [](std::string_view name, size_t found, size_t count) {
    if (found != count) throw InvalidInput(text(name, ": there are ", found, " numbers in place of ", count));
  };

  const std::string mode = archive.text("mode");
  if (mode != "mean" && mode != "majority") throw InvalidInput("mode: is neither mean nor majority");
  job.options = {.k = archive.integer("k"),
                 .power = archive.real("power"),
                 .mode = mode == "mean" ? InterpolateMode::mean : InterpolateMode::majority,
                 .radius = archive.real("radius"),
                 .lonlat = archive.integer("lonlat") != 0};
  job.points = matrix("points");
  job.values = archive.contains("classes") ? job.hold(archive.integers("classes", 1).values, 1) : matrix("values");
  if (archive.contains("texts")) job.texts = archive.texts("texts", 1).values;
  if (!archive.contains("size")) {
    job.queries = matrix("queries");
    return job;
  }
  const std::vector<int64_t> size = archive.integers("size", 1).values;
  expect_count("size", size.size(), 2);
  job.grid = Grid{size[0], size[1]};
  if (archive.contains("bounds")) {
    const std::vector<double> edges = archive.reals("bounds", 1).values;
    expect_count("bounds", edges.size(), 4);
    job.grid->bounds = Bounds{edges[0], edges[1], edges[2], edges[3]};
  }
  return job;
}

}  // namespace

void write_case(io::Sink& sink, const InterpolationJob& job) {
  io::NpzWriter archive = io::start_archive(kFormat);
  archive.add("k", job.options.k);
  archive.add("power", job.options.power);
  archive.add_text("mode", job.votes() ? "majority" : "mean");
  archive.add("radius", job.options.radius);
  archive.add("lonlat", int64_t{job.options.lonlat});

  const Matrix<double> points = in_float64(job.points);
  Matrix<double> values, queries;
  std::vector<int64_t> size;
  std::vector<double> edges;
  archive.add("points", points);
  if (job.votes() && job.values.type() == ElementType::int64) {
    archive.add("classes", ElementType::int64, job.values.data(), std::vector{job.values.rows()});
  } else {
    archive.add("values", values = in_float64(job.values));
  }
  if (!job.texts.empty()) archive.add("texts", job.texts);
  job.grid ? archive.add("size", size = {job.grid->width, job.grid->height})
           : archive.add("queries", queries = in_float64(job.queries));
  if (job.grid && job.grid->bounds) {
    const Bounds& bounds = *job.grid->bounds;
    archive.add("bounds", edges = {bounds.xmin, bounds.ymin, bounds.xmax, bounds.ymax});
  }
  archive.write(sink);
}

InterpolationJob read_case(const std::string& path, int64_t memory_limit) {
  return parse_file(path, memory_limit, [&](const io::Bytes& bytes) {
    return read_archive({bytes, "saved case", std::array{kFormat}, memory_limit});
  });
}

}  // namespace nearkit::cli
