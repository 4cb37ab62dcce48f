#include "io/model_file.h"

#include <array>
#include <utility>

#include "files/naming.h"
#include "files/output_set.h"
#include "io/archive.h"
#include "io/array_reader.h"
#include "jobs/models/model_checks.h"

namespace nearkit::io {
namespace {

constexpr ArchiveFormat kmeans_format{"nearkit.kmeans", 2}, per_label_format{"nearkit.per_label", 1};

void add_if_any(NpzWriter& writer, const std::string& name, const auto& values) {
  if (!values.empty()) writer.add(name, values);
}

template <class AnyModel>
NpzWriter start_model(const ArchiveFormat& format, const AnyModel& model) {
  detail::ModelChecks("model: ").check(model);
  NpzWriter writer = start_archive(format);
  writer.add("centers", model.centers);
  add_if_any(writer, "counts", model.counts);
  add_if_any(writer, "column_names", model.column_names);
  return writer;
}

template <class AnyModel>
Model finish_reading(const ArchiveReader& archive, AnyModel model) {
  Shaped<double> centers = archive.reals("centers", 2);
  model.centers = {centers.shape[0], centers.shape[1], std::move(centers.values)};
  if (archive.contains("counts")) model.counts = archive.integers("counts", 1).values;
  if (archive.contains("column_names")) model.column_names = archive.texts("column_names", 1).values;
  detail::ModelChecks("damaged: ").check(model);
  return model;
}

void save(const std::string& path, const auto& model) {
  replace_file(path, [&](Sink& sink) { write_model(sink, model); });
}

}  // namespace

void write_model(Sink& sink, const KMeansModel& model) {
  NpzWriter writer = start_model(kmeans_format, model);
  add_if_any(writer, "means", model.means);
  add_if_any(writer, "scales", model.scales);
  writer.add_text("metric", model.metric == Metric::cosine ? "cosine" : "l2");
  if (model.score) writer.add("score", *model.score);
  writer.write(sink);
}

void write_model(Sink& sink, const PerLabelModel& model) {
  NpzWriter writer = start_model(per_label_format, model);
  writer.add("labels", model.labels);
  writer.add("offsets", model.offsets);
  add_if_any(writer, "scores", model.scores);
  add_if_any(writer, "label_names", model.label_names);
  writer.write(sink);
}

Model parse_model(Bytes file, int64_t memory_limit) {
  const ArchiveReader archive(std::move(file), "model", std::array{kmeans_format, per_label_format}, memory_limit);
  if (archive.format() == kmeans_format.name) {
    const std::string metric = archive.text("metric");
    if (metric != "l2" && metric != "cosine") throw InvalidInput("damaged: the metric must be l2 or cosine");
    KMeansModel model;
    model.metric = metric == "l2" ? Metric::l2 : Metric::cosine;
    if (archive.contains("score")) model.score = archive.real("score");
    if (archive.version() >= 2 && (archive.contains("means") || archive.contains("scales"))) {
      model.means = archive.reals("means", 1).values;
      model.scales = archive.reals("scales", 1).values;
    }
    return finish_reading(archive, std::move(model));
  }
  PerLabelModel model;
  model.labels = archive.integers("labels", 1).values;
  model.offsets = archive.integers("offsets", 1).values;
  if (archive.contains("scores")) model.scores = archive.reals("scores", 1).values;
  if (archive.contains("label_names")) model.label_names = archive.texts("label_names", 1).values;
  return finish_reading(archive, std::move(model));
}

void save_model(const std::string& path, const KMeansModel& model) { save(path, model); }
void save_model(const std::string& path, const PerLabelModel& model) { save(path, model); }

Model load_model(const std::string& path) {
  return naming_errors(input_name(path), [&] { return parse_model(load_file(path, no_limit), no_limit); });
}

}  // namespace nearkit::io
