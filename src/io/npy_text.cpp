#include <algorithm>

#include "files/naming.h"
#include "io/npy.h"
#include "io/table/text.h"

namespace nearkit::io {

bool is_npy_of_texts(std::string_view file) { return is_npy(file) && parse_any_npy_header(file).code.starts_with('U'); }

Shaped<std::string> parse_npy_texts(std::string_view file, int64_t memory_limit) {
  if (!is_npy_of_texts(file)) reject("does not hold text of NumPy's unicode type");
  auto [layout, descr, code] = parse_any_npy_header(file);
  uint32_t width = 0;
  if (!read_number(code.substr(1), width)) reject("damaged .npy header: its type of text has no length");
  Shaped<std::string> texts{layout.shape, {}};
  if (layout.shape.size() > 2 || (layout.shape.size() == 2 && layout.shape[1] != 1)) {
    reject("holds ", describe_shape(layout), " texts, where a single column is needed");
  }
  const int64_t count = layout.shape.empty() ? 1 : layout.shape[0];
  layout.type = ElementType::uint32;
  layout.shape = {count, width};
  if (file_bytes(layout) != std::ssize(file) || count > std::ssize(file)) {
    reject("damaged: the header claims ", describe_shape(layout), " characters, but the file has ", file.size(),
           " bytes");
  }
  if (count * (int64_t{sizeof(std::string)} + width) > memory_limit) {
    reject("its ", count, " texts need more than the memory limit leaves");
  }
  const char* encoding = layout.byte_order == std::endian::big ? "UTF-32BE" : "UTF-32LE";
  const size_t bytes = size_t{4} * width;
  for (int64_t i = 0; i < count; ++i) {
    const std::optional<Bytes> padded = convert_text(file.substr(layout.header_bytes + i * bytes, bytes), encoding);
    if (!padded) reject("text ", i, " is not valid Unicode");
    texts.values.emplace_back(padded->view.substr(0, padded->view.find_last_not_of('\0') + 1));
  }
  return texts;
}

void check_npy_texts(std::span<const std::string> texts, int64_t count) {
  const int64_t limit = std::max<int64_t>(1000, (1 << 24) / std::max<int64_t>(count, 1));
  for (const std::string& one : texts) {
    if (const int64_t length = count_characters(one); length > limit) {
      reject(quote(one), " has ", length, " characters, and .npy pads all ", count,
             " texts to that length; for so many, the limit is ", limit);
    }
  }
}

std::vector<std::string> npy_text_elements(std::span<const std::string> texts) {
  check_npy_texts(texts, std::ssize(texts));
  std::vector<std::string> elements;
  size_t longest = 4;
  for (const std::string& one : texts) {
    const std::optional<Bytes> codes = convert_text(one, "UTF-8", "UTF-32LE");
    if (!codes) reject("text ", elements.size(), " is not valid UTF-8");
    if (one.ends_with('\0')) reject("text ", elements.size(), " ends in a zero byte, which .npy cannot hold");
    longest = std::max(longest, elements.emplace_back(codes->view).size());
  }
  for (std::string& element : elements) element.resize(longest);
  return elements;
}

std::string format_npy_text_header(std::span<const std::string> elements, std::span<const int64_t> shape) {
  return format_npy_header(text("<U", elements.empty() ? 1 : elements[0].size() / 4), shape);
}

std::string format_npy_texts(std::span<const std::string> texts, std::span<const int64_t> shape) {
  const std::vector<std::string> elements = npy_text_elements(texts);
  std::string file = format_npy_text_header(elements, shape);
  for (const std::string& element : elements) file += element;
  return file;
}

}  // namespace nearkit::io
