// Setters for the kinds of value that arguments take. Each keeps a reference to its variable.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <ranges>
#include <type_traits>

#include "cli/command.h"

namespace nearkit::cli {

[[noreturn]] void reject_value(const std::string& text, const std::string& expected);

/// Decimal only: "010" is ten, and "-1" is never a huge unsigned number.
template <class T>
Setter integer(T& variable, std::type_identity_t<T> least,
               std::type_identity_t<T> most = std::numeric_limits<T>::max()) {
  return [&variable, least, most](const std::string& text) {
    if (!read_number(text, variable) || variable < least || variable > most) {
      reject_value(text, "a whole number from " + std::to_string(least) + " to " + std::to_string(most));
    }
  };
}

template <class T>
Setter choice(T& variable, std::vector<std::pair<std::string, std::type_identity_t<T>>> choices) {
  return [&variable, choices = std::move(choices)](const std::string& text) {
    const auto found = std::ranges::find(choices, text, &std::pair<std::string, T>::first);
    if (found == choices.end()) reject_value(text, joined(std::views::keys(choices), " or "));
    variable = found->second;
  };
}

/// Finite and at least 0.
Setter non_negative(double& variable);
Setter above_zero(double& variable);
Setter finite(std::optional<double>& variable);

/// A count of bytes, such as 512M or 1.5G. K, M, G and T are powers of 1024, and B or iB may follow.
Setter byte_size(int64_t& variable);

/// Anything but the empty text, which is what an unset shell variable gives.
Setter name(std::string& variable);
Setter names(std::vector<std::string>& variable);

Setter flag(bool& variable);

}  // namespace nearkit::cli
