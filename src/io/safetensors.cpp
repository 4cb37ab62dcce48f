#include "io/safetensors.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "files/bytes.h"
#include "files/naming.h"
#include "io/table/text.h"

namespace nearkit::io {
namespace {

using Json = nlohmann::json;

constexpr int64_t length_bytes = 8;
/// Room for 100,000 tensors. Parsed JSON can take dozens of times its length.
constexpr int64_t max_json_bytes = 16 << 20;

std::vector<int64_t> counts_in(const Json& tensor, const char* field) {
  const auto is_count = [](const Json& item) { return item.is_number_unsigned() && item.get<int64_t>() >= 0; };
  const auto list = tensor.find(field);
  if (list == tensor.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), is_count)) {
    reject("damaged: a tensor's ", field, " is no list of counts");
  }
  return list->get<std::vector<int64_t>>();
}

ElementType type_of(const Json& tensor) {
  using enum ElementType;
  const std::map<std::string_view, ElementType> types{
      {"BOOL", uint8},  {"U8", uint8},    {"U16", uint16}, {"U32", uint32}, {"U64", uint64},
      {"I8", int8},     {"I16", int16},   {"I32", int32},  {"I64", int64},  {"BF16", bfloat16},
      {"F16", float16}, {"F32", float32}, {"F64", float64}};
  const auto dtype = tensor.find("dtype");
  if (dtype == tensor.end() || !dtype->is_string()) reject("damaged: it has no dtype");
  const auto name = dtype->get<std::string>();
  if (!types.contains(name)) reject("holds ", quote(name), "; save it as integers, BF16, F16, F32 or F64");
  return types.at(name);
}

/// The tensors must fill the rest of the file without gaps. That also shows up a name that was given twice.
void check_offsets(const Json& tensors, int64_t held) {
  std::vector<std::vector<int64_t>> spans;
  for (const Json& tensor : tensors) spans.push_back(counts_in(tensor, "data_offsets"));
  std::ranges::sort(spans);
  int64_t end = 0;
  for (const std::vector<int64_t>& span : spans) {
    if (span.size() != 2 || span[0] != end || span[1] < end) reject("damaged: its tensors overlap or leave a gap");
    end = span[1];
  }
  if (end > held) reject("truncated: the header claims ", end, " bytes of tensors, but the file has ", held);
  if (end < held) reject("the file goes on after the tensors that its header declares");
}

}  // namespace

bool is_safetensors(std::string_view head, std::string_view path) {
  using namespace std::string_view_literals;
  if (head.size() > length_bytes && head.substr(4, 5) == "\0\0\0\0{"sv) return true;
  return has_extension(path, ".safetensors");
}

int64_t safetensors_header_bytes(std::string_view head, int64_t size) {
  if (std::ssize(head) < length_bytes) reject("truncated: the file ends inside the length of its header");
  const uint64_t length = unsigned_from(head.substr(0, length_bytes), std::endian::little);
  if (length > static_cast<uint64_t>(size - length_bytes)) {
    reject("truncated, or no safetensors file: it claims a header of ", length, " bytes, but has ", size, " in all");
  }
  if (length > max_json_bytes) reject("its header has ", length, " bytes, over the limit of ", max_json_bytes);
  return length_bytes + static_cast<int64_t>(length);
}

Layout parse_safetensors_header(std::string_view head, int64_t size, std::string& name) {
  const int64_t header_bytes = safetensors_header_bytes(head, size);
  Json tensors = Json::parse(head.substr(length_bytes, header_bytes - length_bytes), nullptr, false);
  if (!tensors.is_object()) reject("damaged: its header is no JSON object");
  tensors.erase("__metadata__");
  check_offsets(tensors, size - header_bytes);

  std::vector<std::string> names;
  for (const auto& entry : tensors.items()) names.push_back(entry.key());
  if (names.empty()) reject("holds no tensors");
  if (name.empty() && names.size() > 1) reject("holds the tensors ", quote_list(names), "; pick one as FILE:NAME");
  if (name.empty()) name = names[0];
  if (!tensors.contains(name)) reject("has no tensor ", quote(name), ", only ", quote_list(names));

  return naming_errors("tensor " + quote(name), [&] {
    const Json& tensor = tensors.at(name);
    const std::vector<int64_t> span = counts_in(tensor, "data_offsets");
    Layout layout{type_of(tensor), counts_in(tensor, "shape"), std::endian::little, false, header_bytes + span[0]};
    if (layout.shape.size() > 64) reject("has ", layout.shape.size(), " axes, over the limit of 64");
    if (file_bytes(layout) != header_bytes + span[1]) {
      reject("damaged: the header claims ", describe_shape(layout), " values in ", span[1] - span[0], " bytes");
    }
    return layout;
  });
}

}  // namespace nearkit::io
