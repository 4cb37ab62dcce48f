#include "cli/arguments/values.h"

#include <cctype>
#include <cmath>
#include <string_view>

namespace nearkit::cli {
namespace {

/// The power of 1024 that a unit stands for.
std::optional<int> unit_power(std::string unit) {
  for (char& letter : unit) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  if (unit.empty() || unit == "B") return 0;
  const size_t index = std::string_view("KMGT").find(unit[0]);
  const std::string rest = unit.substr(1);
  if (index == std::string_view::npos || !(rest.empty() || rest == "B" || rest == "IB")) return std::nullopt;
  return static_cast<int>(index) + 1;
}

}  // namespace

void reject_value(const std::string& text, const std::string& expected) {
  throw UsageError("expected " + expected + ", not '" + text + "'");
}

Setter non_negative(double& variable) {
  return [&variable](const std::string& text) {
    if (!read_number(text, variable) || !std::isfinite(variable) || variable < 0) {
      reject_value(text, "a finite number of at least 0");
    }
  };
}

Setter finite(std::optional<double>& variable) {
  return [&variable](const std::string& text) {
    if (!read_number(text, variable.emplace()) || !std::isfinite(*variable)) reject_value(text, "a number");
  };
}

Setter above_zero(double& variable) {
  return [&variable](const std::string& text) {
    if (!read_number(text, variable) || !(variable > 0)) reject_value(text, "a number above 0");
  };
}

Setter byte_size(int64_t& variable) {
  return [&variable](const std::string& text) {
    double number = 0;
    const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), number);
    const std::optional<int> power = unit_power(end);
    const double bytes = std::ldexp(number, 10 * power.value_or(0));
    const bool in_range = bytes == 0 || (bytes >= 1 && bytes < 0x1p63);
    if (status != std::errc() || !power || !in_range) reject_value(text, "a size such as 512M or 2G");
    variable = static_cast<int64_t>(bytes);
  };
}

Setter name(std::string& variable) {
  return [&variable](const std::string& text) {
    if (text.empty()) reject_value(text, "a name");
    variable = text;
  };
}

Setter names(std::vector<std::string>& variable) {
  return [&variable](const std::string& text) { name(variable.emplace_back())(text); };
}

Setter flag(bool& variable) {
  return [&variable](const std::string&) { variable = true; };
}

}  // namespace nearkit::cli
