#pragma once

#include <array>

#include "nearkit/matrix.h"

namespace nearkit::detail {

inline const char* type_name(ElementType type) {
  constexpr std::array kNames{"int8",   "int16",  "int32",   "int64",    "uint8",   "uint16",
                              "uint32", "uint64", "float16", "bfloat16", "float32", "float64"};
  return kNames.at(static_cast<size_t>(type));
}

/// Calls f(T{}), where T is the C++ type of such elements. The 16-bit floats have none, and are InvalidInput.
void with_type(ElementType type, const auto& f) {
  const auto call_one = [&]<class... T>(T...) { return ((type == element_type_of<T>() && (f(T{}), true)) || ...); };
  if (call_one(float{}, double{}, int32_t{}, int64_t{}, uint8_t{}, int8_t{}, int16_t{}, uint16_t{}, uint32_t{},
               uint64_t{}))
    return;
  throw InvalidInput("holds 16-bit floats; save it as integers, float32 or float64");
}

}  // namespace nearkit::detail
