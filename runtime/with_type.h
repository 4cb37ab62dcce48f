#pragma once

#include "nearkit/matrix.h"

namespace nearkit::detail {

/// Calls f(T{}), where T is the C++ type of such elements. The 16-bit floats have none, and are InvalidInput.
void with_type(ElementType type, const auto& f) {
  const auto call_one = [&]<class... T>(T...) { return ((type == element_type_of<T>() && (f(T{}), true)) || ...); };
  if (call_one(float{}, double{}, int32_t{}, int64_t{}, uint8_t{}, int8_t{}, int16_t{}, uint16_t{}, uint32_t{},
               uint64_t{}))
    return;
  throw InvalidInput("holds 16-bit floats; save it as integers, float32 or float64");
}

}  // namespace nearkit::detail
