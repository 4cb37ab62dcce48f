#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/files/watched_file.h"
#include "cli/quantize/quantize_file.h"
#include "data/convert.h"
#include "files/naming.h"
#include "io/columns.h"
#include "io/table/table.h"
#include "io/table/text.h"

namespace nearkit::cli {
namespace {

/// Red, green, blue and alpha.
using Rgba = std::array<double, 4>;

/// The library's limit, which a picture of many colours passes long before its end.
constexpr size_t most_colors = 1 << 16;

/// "#rrggbb" or "#rrggbbaa", with or without the mark.
std::optional<Rgba> parse_hex(std::string_view word) {
  if (word.starts_with('#')) word.remove_prefix(1);
  uint32_t code = 0;
  if ((word.size() != 6 && word.size() != 8) || std::from_chars(word.begin(), word.end(), code, 16).ptr != word.end())
    return {};
  if (word.size() == 6) code = code << 8 | 255;
  const auto channel = [&](int shift) { return static_cast<double>(code >> shift & 255); };
  return Rgba{channel(24), channel(16), channel(8), channel(0)};
}

/// None unless every word is a code.
std::vector<Rgba> from_hex_list(std::string_view list) {
  constexpr std::string_view between = " \t\r\n,;\"[]";
  std::vector<Rgba> colors;
  for (size_t at = 0;
       (at = list.find_first_not_of(between, at)) != std::string_view::npos && colors.size() <= most_colors;) {
    const size_t end = list.find_first_of(between, at);
    const std::optional<Rgba> color = parse_hex(list.substr(at, end - at));
    if (!color) return {};
    colors.push_back(*color);
    at = end;
  }
  return colors;
}

std::vector<Rgba> from_json(std::string_view file) {
  try {
    const auto palette = nlohmann::json::parse(file);
    if (palette.value("version", 1) != 1) io::reject("has a version that needs a newer nearkit");
    std::vector<Rgba> colors;
    for (const auto& color : palette.at("colors")) {
      colors.push_back({color.at("red"), color.at("green"), color.at("blue"), color.value("alpha", 255.0)});
    }
    return colors;
  } catch (const nlohmann::json::exception& error) {
    io::reject("is not a palette as --palette writes it: ", error.what());
  }
}

/// The rows of a picture are its pixels, of which each colour counts once.
std::vector<Rgba> from_rows(io::Source& source, bool is_picture, int64_t memory_limit) {
  io::Columns columns;
  if (io::find_column(source, "red")) {
    columns = io::columns_named(source, {"red", "green", "blue"});
    if (const auto alpha = io::find_column(source, "alpha")) columns.push_back(*alpha);
  } else {
    columns = source.default_columns({});
  }
  const io::Array array = source.numbers(columns, io::Gaps::refuse, memory_limit);
  const int64_t cols = array.view.cols();
  if (cols < 1 || cols > 4) io::reject("has ", cols, " columns of numbers; name its channels red, green and blue");
  std::vector<Rgba> colors;
  std::set<Rgba> seen;
  for (int64_t row = 0; row < array.view.rows() && colors.size() <= most_colors; ++row) {
    Rgba color{0, 255, 0, 255};
    detail::convert_rows(array.view, row, 1, ElementType::float64, color.data());
    if (is_picture && array.view.type() == ElementType::uint16) {
      for (double& level : std::span(color).first(cols)) level = std::round(level / 257);
    }
    if (cols < 3) color = {color[0], color[0], color[0], color[1]};
    if (!is_picture || seen.insert(color).second) colors.push_back(color);
  }
  if (dynamic_cast<io::Table*>(&source) != nullptr && source.names().empty() && !colors.empty() &&
      colors[0] == Rgba{0, 1, 2, cols == 3 ? 255.0 : 3.0}) {
    io::reject("starts with 0, 1, 2, which may number its columns; name its channels red, green and blue");
  }
  return colors;
}

std::vector<Rgba> parse_colors(const io::Bytes& bytes, io::InputPath path, int64_t memory_limit) {
  std::string_view file = bytes.view;
  if (file.starts_with(io::byte_order_mark)) file.remove_prefix(io::byte_order_mark.size());
  if (const size_t first = file.find_first_not_of(" \t\r\n"); first != std::string_view::npos && file[first] == '{') {
    return from_json(file);
  }
  if (std::vector<Rgba> colors = from_hex_list(file); !colors.empty()) return colors;
  const auto source = io::open_source(bytes, path, {.doubtful_header = io::TableHints::no_header}, memory_limit);
  return from_rows(*source, io::detect_image(file).has_value(), memory_limit);
}

}  // namespace

Matrix<uint8_t> read_palette(const std::string& path, int64_t memory_limit) {
  return parse_file(path, memory_limit, [&](const io::Bytes& bytes) {
    const std::vector<Rgba> colors = parse_colors(bytes, {path, ""}, memory_limit);
    if (colors.empty()) io::reject("holds no colours");
    if (colors.size() > most_colors) io::reject("holds more than the limit of ", most_colors, " colours");
    Matrix<uint8_t> palette{std::ssize(colors), 4};
    for (const Rgba& color : colors) {
      for (const double level : color) {
        if (level < 0 || level > 255 || level != std::trunc(level)) {
          io::reject("colour ", &color - colors.data(), " has the level ", level,
                     ", but levels are whole numbers from 0 to 255");
        }
        palette.values.push_back(static_cast<uint8_t>(level));
      }
    }
    return palette;
  });
}

}  // namespace nearkit::cli
