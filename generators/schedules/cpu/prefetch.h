// The pieces of Halide's own representation that the prefetching passes are built from.
#pragma once

#include <string>

#include "algorithms/common.h"

namespace nearkit::cpu {

using Internal::Call, Internal::For, Internal::Load, Internal::Stmt;

constexpr int kLineBytes = 64;

inline Expr variable(const std::string& name, const Type& type = Int(32)) {
  return Internal::Variable::make(type, name);
}

/// An entry of the int32 buffer of that name.
inline Expr list_entry(const std::string& list, const Expr& entry) {
  return Load::make(Int(32), list, entry, {}, {}, Internal::const_true(), {});
}

/// Fetches the cache line of one element of the buffer of that name.
inline Expr fetch_line(const Type& type, const std::string& buffer, const Expr& place) {
  return Call::make(type, Call::prefetch, {variable(buffer, Handle()), place, 1, kLineBytes / type.bytes()},
                    Call::Intrinsic);
}

inline Stmt serial_loop(const std::string& name, const Expr& first, const Expr& count, const Stmt& body) {
  return For::make(name, first, count, Internal::ForType::Serial, Partition::Never, DeviceAPI::None, body);
}

inline Stmt with_body(const For* loop, const Stmt& body) {
  return For::make(loop->name, loop->min, loop->extent, loop->for_type, loop->partition_policy, loop->device_api, body);
}

}  // namespace nearkit::cpu
