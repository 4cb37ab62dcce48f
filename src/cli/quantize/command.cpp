#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>

#include "cli/files/files.h"
#include "cli/quantize/quantize_file.h"
#include "runtime/context.h"

namespace nearkit::cli {
namespace {

namespace fs = std::filesystem;

struct Request {
  std::vector<std::string> inputs;
  std::string output, palette, given_palette;
  QuantizeSettings settings;
};

Record describe(const QuantizedFile& file) {
  const QuantizeResult& result = file.result;
  return {{"width", result.indices.cols},
          {"height", result.indices.rows},
          {"colors", result.palette.rows},
          {"psnr", result.psnr},
          {"input_bytes", file.input_bytes},
          {"output_bytes", std::ssize(file.bytes)},
          {"iterations", int64_t{result.iterations}}};
}

void add_to_report(const std::string& output, const QuantizedFile& file, Report& report) {
  const QuantizeResult& result = file.result;
  const double share = static_cast<double>(file.bytes.size()) / static_cast<double>(file.input_bytes);
  report.seconds += file.seconds;
  report.summary += text(output == "-" ? "standard output" : output, ": ", result.indices.cols, " x ",
                         result.indices.rows, ", ", counted(result.palette.rows, "colour"), ", PSNR ",
                         std::isinf(result.psnr) ? "infinite (nothing lost), " : decimals(result.psnr, 2) + " dB, ",
                         file.input_bytes, " -> ", file.bytes.size(), " bytes (", decimals(100 * share, 0), "%)\n");
  report.warnings.insert(report.warnings.end(), result.warnings.begin(), result.warnings.end());
}

void run_one(const Request& request, const std::string& output, QuantizeSettings settings, const CommonOptions& common,
             Report& report) {
  using enum io::ImageFormat;
  settings.format = format_of<io::ImageFormat>(output, {{".png", png}, {".jpg", jpeg}, {".jpeg", jpeg}});
  QuantizedFile file;
  Files files({{"image", request.inputs.front()}, {"palette", request.given_palette}}, common);
  files.add_writer(output, [&](io::Sink& sink) { sink.write(file.bytes); });
  if (!request.palette.empty()) {
    const auto format = format_of<PaletteFormat>(
        request.palette, {{".csv", PaletteFormat::csv}, {".json", PaletteFormat::json}, {".png", PaletteFormat::png}});
    files.add_writer(request.palette, [&file, format](io::Sink& sink) { write_palette(sink, format, file); });
  }

  file = quantize_file(request.inputs.front(), settings);
  add_to_report(output, file, report);
  report.fields = describe(file);
  report.fields.emplace_back("scores", file.result.scores);
  report.fields.emplace_back("counts", file.result.counts);
  files.commit(report);
}

using FileId = std::pair<dev_t, ino_t>;

std::optional<FileId> file_id(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileId(status.st_dev, status.st_ino);
}

std::string place_in(const std::string& folder, const std::string& input) {
  return fs::path(folder) / fs::path(input).filename().replace_extension(".png");
}

void run_several(const Request& request, const QuantizeSettings& settings, const CommonOptions& common,
                 Report& report) {
  // What no output may replace, and why.
  std::map<std::optional<FileId>, std::string> kept;
  for (const std::string& input : request.inputs) kept.emplace(file_id(input), "the input " + input);
  kept.emplace(file_id(request.given_palette), "the palette " + request.given_palette);
  kept.erase(std::nullopt);

  int failures = 0;
  for (const std::string& input : request.inputs) {
    const std::string output = place_in(request.output, input);
    Record& record = report.list("files").emplace_back(Record{{"input", input}});
    const auto fail = [&](const std::string& message) {
      print_message(message);
      record.emplace_back("error", message);
      ++failures;
    };
    try {
      if (const auto other = kept.find(file_id(output)); other != kept.end()) {
        fail(std::string(input).append(": its output ").append(output).append(" would overwrite ") + other->second);
        continue;
      }
      QuantizedFile file;
      io::OutputSet outputs;
      outputs.add(output, [&](io::Sink& sink) { sink.write(file.bytes); });
      file = quantize_file(input, settings);
      outputs.commit();
      if (const auto id = file_id(output)) kept.emplace(id, "that of " + input);
      add_to_report(output, file, report);
      record.emplace_back("output", output);
      for (const auto& field : describe(file)) record.push_back(field);
    } catch (const Error& error) {
      fail(error.what());
    } catch (const std::bad_alloc&) {
      fail(input + ": out of memory");
    }
  }
  show(report, common.json, common.quiet);
  if (failures > 0) throw Error(text(failures, " of the ", request.inputs.size(), " pictures failed"));
}

/// Makes the folder if -o names one.
bool goes_to_folder(const Request& request) {
  const std::string& output = request.output;
  const bool several = request.inputs.size() > 1;
  std::error_code error;
  const bool exists = output != "-" && fs::is_directory(output, error);
  if (!several && !exists && !output.ends_with('/')) return false;
  if (std::ranges::count(request.inputs, "-") > 0) throw UsageError("standard input has no name to take in a folder");
  if (several && !request.palette.empty()) throw UsageError("--palette takes a single picture");
  if (exists) return true;
  const fs::path extension = fs::path(output).extension();
  if (output == "-" || extension == ".png" || extension == ".jpg" || extension == ".jpeg" ||
      fs::exists(output, error)) {
    throw UsageError("-o: several pictures go to a folder, and '" + output + "' is not one");
  }
  fs::create_directories(output, error);
  if (error) throw Error(output + ": cannot make the folder: " + error.message());
  return true;
}

void run(const Request& request, const CommonOptions& common) {
  if ((request.settings.k > 0) != request.given_palette.empty()) throw UsageError("give either -k or --use-palette");
  // It checks the target once for all pictures.
  detail::Context context(common.execution, "quantize");
  QuantizeSettings settings = request.settings;
  settings.options.execution = common.execution;
  settings.options.execution.threads = context.workers();
  settings.quiet = common.quiet;
  if (settings.k == 0) settings.palette = read_palette(request.given_palette, io::limit_of(common.execution.memory));
  Report report = context.finish(Report{});
  const bool to_folder = goes_to_folder(request);
  if (request.inputs.size() > 1) return run_several(request, settings, common, report);
  run_one(request, to_folder ? place_in(request.output, request.inputs[0]) : request.output, settings, common, report);
}

}  // namespace

Command quantize_command() {
  const auto request = std::make_shared<Request>();
  QuantizeOptions& options = request->settings.options;
  std::vector<Argument> arguments{
      {"IMAGE..", "", "PNG or JPEG pictures; - is standard input", names(request->inputs), true},
      {"-k", "K", "The most colours to keep", integer(request->settings.k, 1)},
      {"--use-palette", "FILE", "Take these colours instead: a file from --palette, a picture, or a list of hex codes",
       name(request->given_palette)},
      {"-o", "OUT", "A .png or .jpg, - for standard output, or a folder", name(request->output), true},
      {"--space", "NAME", "rgb (default) for the best PSNR, or lab for the least perceived error",
       choice(options.space, {{"rgb", ColorSpace::rgb}, {"lab", ColorSpace::lab}})},
      {"--dither", "", "Diffuse the error, which hides bands", flag(options.dither)},
      {"--palette", "OUT", "Write the colours and their shares, as .csv, .json or .png", name(request->palette)},
      {"--max-iter", "N", "The most updates in each stage of k-means (default: 100)", integer(options.max_iter, 0)},
      {"--seed", "S", "The seed of the random draws (default: 0)", integer(options.seed, 0)},
  };
  return {"quantize", "Reduce pictures to K colours", std::move(arguments),
          [request](const CommonOptions& common) { run(*request, common); }};
}

}  // namespace nearkit::cli
