#include "cli/report.h"

#include <nlohmann/json.hpp>

namespace nearkit::cli {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
Json convert(const T& value) {
  return value;
}

Json convert(const std::vector<Record>& records) {
  Json list = Json::array();
  for (const Record& record : records) {
    Json& object = list.emplace_back(Json::object());
    for (const auto& [key, value] : record) object[key] = std::visit([](const auto& v) { return convert(v); }, value);
  }
  return list;
}

}  // namespace

std::string to_json(const Report& report) {
  Json object;
  object["target"] = report.target;
  object["seconds"] = report.seconds;
  for (const auto& [key, value] : report.fields) {
    object[key] = std::visit([](const auto& v) { return convert(v); }, value);
  }
  object["warnings"] = report.warnings;
  // File and device names need not be UTF-8.
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace nearkit::cli
