#include "targets.h"

#include <sys/mman.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "data/random.h"
#include "files/posix.h"
#include "io/columns.h"
#include "io/image/decoders.h"
#include "io/model_file.h"
#include "io/npy.h"
#include "io/npz.h"
#include "io/source.h"
#include "jobs/neighbors/index/index.h"
#include "nearkit/error.h"
#include "nearkit/kmeans.h"
#include "runtime/host/cpu_features.h"

namespace nearkit::fuzz {
namespace {

using io::Gaps;

constexpr int64_t memory_limit = 16 << 20;

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

template <class Call>
auto unless_refused(const Call& call) -> std::optional<decltype(call())> {
  try {
    return call();
  } catch (const InvalidInput&) {
    return {};
  }
}

std::unique_ptr<io::Source> open(std::string_view file, io::InputPath path = {}, const io::TableHints& hints = {}) {
  return io::open_source({nullptr, file}, path, hints, memory_limit);
}

/// The bytes of the first `cols` columns, each of which is read so that ASan sees a view that overruns its file.
std::string bytes_of(const io::Array& array, int64_t cols) {
  const MatrixView& view = array.view;
  std::string bytes;
  for (int64_t i = 0; i < view.rows() * cols; ++i) {
    const int64_t offset = i / cols * view.row_stride_bytes() + i % cols * view.col_stride_bytes();
    bytes.append(static_cast<const char*>(view.data()) + offset, element_size(view.type()));
  }
  return bytes;
}

void read_all(io::Source& source) {
  const auto read = [&](const io::Columns& columns) {
    const io::Array array = source.numbers(columns, Gaps::refuse, memory_limit);
    return bytes_of(array, array.view.cols()) + source.describe_row(array.view.rows() - 1);
  };
  if (source.width() > 0) {
    unless_refused([&] { return read({source.width() - 1, 0, 0}); });
    unless_refused([&] { return read(source.default_columns({0})); });
    const auto labels = unless_refused([&] { return source.labels(source.width() - 1, Gaps::allow, 3); });
    if (labels && !labels->texts.empty()) {
      const auto names_a_text = [&](int64_t value) { return value >= 0 && value < std::ssize(labels->texts); };
      require(std::all_of(labels->values.begin(), labels->values.end(), names_a_text), "a label has no text");
    }
  }
  read(source.default_columns({}));
}

/// A column that is chosen twice keeps a table off its fast path, so this compares the two ways of reading it.
void compare_paths(std::string_view file, const io::TableHints& hints, int64_t first_column) {
  const auto read = [&](bool repeat) {
    return unless_refused([&] {
      const auto source = open(file, {}, hints);
      if (source->width() <= first_column) return std::string();
      io::Columns columns(source->width() - first_column);
      std::iota(columns.begin(), columns.end(), first_column);
      const int64_t cols = std::ssize(columns);
      if (repeat) columns.push_back(first_column);
      return bytes_of(source->numbers(columns, Gaps::allow, memory_limit), cols);
    });
  };
  require(read(false) == read(true), "the fast path reads other values");
}

/// The first byte holds the options.
void table(std::string_view input) {
  if (input.empty()) throw InvalidInput("no options");
  const int options = static_cast<uint8_t>(input[0]);
  const io::TableHints hints{.header_line = (options & 3) - 1,
                             .decimal_mark = std::array{'\0', '.', ',', '\0'}[options >> 2 & 3],
                             .spaces_separate = (options & 64) == 0,
                             .keeps_empty_rows = (options & 16) != 0,
                             .encoding = (options & 48) == 32 ? "windows-1251" : "",
                             .literal = (options & 12) == 12};
  input.remove_prefix(1);
  const auto source = open(input, {}, hints);
  compare_paths(input, hints, options >> 7);
  unless_refused([&] { return io::columns_listed(*source, std::string(input.substr(0, input.find('\n')))); });
  read_all(*source);
}

void array(std::string_view input) { read_all(*open(input)); }

void npy_text(std::string_view input) {
  const std::vector<std::string> texts = io::parse_npy_texts(input, memory_limit).values;
  const std::string written = io::format_npy_texts(texts, std::array{std::ssize(texts)});
  require(io::parse_npy_texts(written).values == texts, "written texts read back as others");
  unless_refused([&] { return open(input)->labels(0, Gaps::allow, 0); });
}

void read_as_each(std::string_view input, std::initializer_list<io::InputPath> paths) {
  bool accepted = false;
  for (const io::InputPath& path : paths) {
    accepted |= unless_refused([&] { return read_all(*open(input, path)), true; }).has_value();
  }
  if (!accepted) throw InvalidInput("refused under every name");
}

void vecs(std::string_view input) { read_as_each(input, {{"a.fvecs", ""}, {"a.bvecs", ""}, {"a.ivecs.gz", ""}}); }
void bin(std::string_view input) { read_as_each(input, {{"a.fbin", ""}, {"a.u8bin", ""}, {"a.i8bin.gz", ""}}); }
void safetensors(std::string_view input) { read_as_each(input, {{"a.safetensors", ""}, {"a.safetensors", "x"}}); }
void word_vectors(std::string_view input) { read_as_each(input, {{"a.vec", ""}}); }

void npz(std::string_view input) {
  const io::NpzReader archive({nullptr, input}, memory_limit);
  for (const std::string& name : archive.names()) read_all(*open(input, {"a.npz", name}));
}

/// A zip archive of stored members. The input gives each as its name, a line end, its bytes and "\n--\n".
std::string zip(std::string_view input) {
  const auto little = [](size_t value, size_t size) { return std::string(reinterpret_cast<char*>(&value), size); };
  std::string members;
  std::string directory;
  size_t count = 0;
  for (size_t end = 0; (end = input.find("\n--\n")) != std::string_view::npos; input.remove_prefix(end + 4), ++count) {
    const std::string name(input.substr(0, input.find('\n')));
    const std::string_view bytes = input.substr(0, end).substr(std::min(name.size() + 1, end));
    std::string fields = little(20, 2) + little(0, 8);
    fields += little(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()), 4);
    fields += little(bytes.size(), 4) + little(bytes.size(), 4) + little(name.size(), 4);
    directory.append("PK\1\2").append(little(20, 2)).append(fields).append(10, '\0');
    directory.append(little(members.size(), 4)).append(name);
    members.append("PK\3\4").append(fields).append(name).append(bytes);
  }
  return members + directory + "PK\5\6" + little(0, 4) + little(count, 2) + little(count, 2) +
         little(directory.size(), 4) + little(members.size(), 4) + little(0, 2);
}

/// The archive is made here, or its checksums would turn away nearly every change.
void model(std::string_view input) {
  const std::string file = zip(input);
  io::parse_model({nullptr, file}, memory_limit);
}

std::string png_chunk(const std::string& name_and_contents) {
  const auto big = [](size_t value) {
    return std::string{static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
                       static_cast<char>(value)};
  };
  const size_t size = name_and_contents.size();
  return big(size - 4) + name_and_contents +
         big(crc32_z(0, reinterpret_cast<const Bytef*>(name_and_contents.data()), size));
}

/// A whole file, or else a byte each for the width, the height and the color type, and then the filtered lines.
void png(std::string_view input) {
  if (input.size() < 3 || io::detect_image(input)) {
    io::decode_image(input, memory_limit);
    return;
  }
  uLongf size = compressBound(input.size());
  std::string packed(size, '\0');
  compress2(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(input.data()) + 3,
            input.size() - 3, Z_NO_COMPRESSION);
  const std::string header{0, 0, 0, input[0], 0, 0, 0, input[1], 8, input[2], 0, 0, 0};
  const std::string start =
      "\x89PNG\r\n\x1a\n" + png_chunk("IHDR" + header) + png_chunk("IDAT" + packed.substr(0, size));
  io::decode_image(start + png_chunk("IEND"), memory_limit);
}

void exif(std::string_view input) {
  const int orientation = io::exif_orientation(input);
  require(orientation >= 1 && orientation <= 8, "the orientation is out of range");
  require(io::exif_resolution(input).size() % 9 == 0, "the resolution is no pHYs chunk");
  if (orientation == 1) throw InvalidInput("names no turn");
}

void jpeg(std::string_view input) {
  if (io::detect_image(input) != io::ImageFormat::jpeg) throw InvalidInput("is no JPEG");
  const io::Image image = io::decode_image(input, memory_limit / 16);
  require(image.pixels.rows == image.width * image.height &&
              std::ssize(image.pixels.values) == image.pixels.rows * image.pixels.cols,
          "the pixels do not fill the picture");
}

/// The fit whose states tests/core/checkpoints keeps.
KMeansResult small_fit(KMeansOptions options) {
  Matrix<double> data{400, 2};
  for (int i = 0; i < 800; ++i) data.values.push_back(i * i * i % 1009 / 7.0);
  options.n_init = 2;
  options.seed = 7;
  options.execution.threads = 1;
  return kmeans(data, 12, options);
}

/// The checksum is added here, or it would turn away every change.
void checkpoint(std::string_view input) {
  uint64_t hash = input.size();
  for (size_t at = 0; at < input.size(); at += 8) {
    hash += detail::mix_bits(io::unsigned_from(input.substr(at, 8), std::endian::little) +
                             (at / 8 + 1) * 0x9e3779b97f4a7c15U);
  }
  hash = detail::mix_bits(hash);
  const KMeansResult fit =
      small_fit({.checkpoint = {std::string(input).append(reinterpret_cast<const char*>(&hash), 8)}});
  require(fit.centers.rows == 12 && std::accumulate(fit.counts.begin(), fit.counts.end(), int64_t{0}) == 400,
          "the resumed fit lost rows or centers");
}

/// An index that opens can be searched.
void saved_index(std::string_view input) {
  const auto copy = std::make_shared<const detail::Storage<char>>(std::ssize(input));
  input.copy(copy->data(), input.size());
  const SearchIndex opened = detail::open_index({copy->data(), input.size()}, copy, {.threads = 1});
  require(opened.search(opened.base()).indices(0, 0) >= 0, "a row of the index has no neighbour");
}

/// "@" stands for this processor. A profile is either refused with a warning, or changes no result.
void profile(std::string_view input) {
  std::string text(input);
  if (const size_t at = text.find('@'); at != std::string::npos) text.replace(at, 1, detail::cpu_model());
  const io::Descriptor file(::memfd_create("profile", 0), "make a file");
  require(::write(file.get(), text.data(), text.size()) == std::ssize(text), "cannot write the profile");
  KMeansOptions options{.max_iter = 3};
  options.execution.target = "baseline";
  static const KMeansResult plain = small_fit(options);
  options.execution.profile = Profile("/proc/self/fd/" + std::to_string(file.get()));
  const KMeansResult tuned = small_fit(options);
  require(tuned.centers == plain.centers && tuned.labels == plain.labels, "the profile changed the fit");
  if (!tuned.warnings.empty()) throw InvalidInput(tuned.warnings[0]);
}

}  // namespace

Target target_named(std::string_view parser) {
  const std::map<std::string_view, Target> targets{{"table", table},
                                                   {"npy", array},
                                                   {"npy_text", npy_text},
                                                   {"idx", array},
                                                   {"vecs", vecs},
                                                   {"npz", npz},
                                                   {"model", model},
                                                   {"exif", exif},
                                                   {"png", png},
                                                   {"jpeg", jpeg},
                                                   {"checkpoint", checkpoint},
                                                   {"profile", profile},
                                                   {"index", saved_index},
                                                   {"bin", bin},
                                                   {"safetensors", safetensors},
                                                   {"word_vectors", word_vectors}};
  return targets.at(parser);
}

bool accepts(Target target, std::string_view input) {
  return unless_refused([&] { return target(input), true; }).has_value();
}

}  // namespace nearkit::fuzz
