#include "io/source.h"

#include <unistd.h>

#include "io/array_source.h"
#include "io/gzip.h"
#include "io/idx.h"
#include "io/image/image.h"
#include "io/naming.h"
#include "io/npy.h"
#include "io/npy_text.h"
#include "io/npz.h"
#include "io/table/table.h"
#include "io/table/text.h"
#include "io/vecs.h"
#include "nearkit/error.h"

namespace nearkit::io {
namespace {

bool exists(const std::string& path) { return path == "-" || ::access(path.c_str(), F_OK) == 0; }

bool is_array(std::string_view file) { return is_npy(file) || is_idx(file); }

std::unique_ptr<Source> open_array(Bytes bytes, int64_t memory_limit) {
  if (!is_npy_of_texts(bytes.view)) return array_source(decode_array(std::move(bytes), memory_limit));
  return texts_source(parse_npy_texts(bytes.view, memory_limit - bytes.allocated).values);
}

std::unique_ptr<Source> open_member(Bytes bytes, InputPath& path, int64_t memory_limit) {
  const int64_t memory_left = memory_limit - bytes.allocated;
  const NpzReader archive(std::move(bytes), memory_left);
  if (archive.contains("[Content_Types].xml") || archive.contains("mimetype")) {
    throw InvalidInput("is a spreadsheet or a document; save its table as CSV");
  }
  if (path.part.empty() && archive.names().size() != 1) {
    throw InvalidInput(archive.names().empty()
                           ? "is an empty archive"
                           : "holds the arrays " + quote_list(archive.names()) + "; pick one as FILE:NAME");
  }
  path.member = path.part.empty() ? archive.names()[0] : std::exchange(path.part, {});
  Bytes member = archive.member(path.member, Checksum::when_small);
  return naming_errors("array " + quote(path.member), [&] {
    if (!is_npy(member.view)) throw InvalidInput("is not a .npy file; unzip it first");
    return open_array(std::move(member), memory_limit);
  });
}

std::unique_ptr<Source> open_image(const Bytes& bytes, int64_t memory_limit) {
  const auto image = std::make_shared<Image>(decode_image(bytes.view, memory_limit - bytes.allocated));
  const Matrix<uint8_t>& pixels = image->pixels;
  const int64_t size = std::ssize(pixels.values);
  Names names = pixels.cols < 3 ? Names{"grey"} : Names{"red", "green", "blue"};
  if (pixels.cols % 2 == 0) names.emplace_back("alpha");
  const Bytes storage{image, {reinterpret_cast<const char*>(pixels.values.data()), pixels.values.size()}, size};
  std::unique_ptr<Source> source = array_source({storage, pixels, {pixels.rows, pixels.cols}}, std::move(names));
  for (const std::string& warning : image->warnings) source->warn(warning);
  return source;
}

}  // namespace

std::string Source::describe_column(int64_t column) const {
  const std::string number = "column " + std::to_string(column);
  return column >= std::ssize(names()) || names()[column].empty() ? number
                                                                  : number + " (" + quote(names()[column]) + ")";
}

InputPath split_input_path(const std::string& path) {
  if (exists(path)) return {path, ""};
  for (size_t colon = path.size(); colon > 0 && (colon = path.rfind(':', colon - 1)) != std::string::npos;) {
    if (exists(path.substr(0, colon))) return {path.substr(0, colon), path.substr(colon + 1)};
  }
  return {path, ""};
}

std::unique_ptr<Source> open_source(Bytes bytes, InputPath& path, const TableHints& hints, int64_t memory_limit) {
  // A length can begin as any signature does, so the extension comes first.
  const std::optional<ElementType> vecs = vecs_type(path.file);
  if (is_gzip(bytes.view) && (!vecs || same_word(path.file.substr(path.file.size() - 3), ".gz"))) {
    // An array's header bounds what its stream may unpack to, so decode_array unpacks that itself.
    constexpr size_t signature_bytes = 8;
    if (!vecs && is_array(gunzip(bytes.view, signature_bytes, no_limit).view)) {
      return array_source(decode_array(std::move(bytes), memory_limit));
    }
    bytes = gunzip(bytes.view, no_limit, memory_limit - bytes.allocated);
  }
  if (bytes.view.empty()) throw InvalidInput("the file is empty");
  if (vecs) return array_source(decode_vecs(std::move(bytes), *vecs));
  if (is_npz(bytes.view)) return open_member(std::move(bytes), path, memory_limit);
  if (is_array(bytes.view)) return open_array(std::move(bytes), memory_limit);
  if (detect_image(bytes.view)) return open_image(bytes, memory_limit);
  return std::make_unique<Table>(decode_text(std::move(bytes), memory_limit), hints);
}

}  // namespace nearkit::io
