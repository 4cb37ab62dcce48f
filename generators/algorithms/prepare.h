// Rows in the forms that the screens read. docs/internals/proofs.md accounts for every rounding here.
#pragma once

#include "algorithms/common.h"

namespace nearkit::algorithms {

/// The type in which rows of `type` are centered: the narrowest float that holds them.
inline Type centering_type(const Type& type) { return type.bits() == 64 ? Float(64) : Float(32); }

/// The scale is a power of two, and the origin is already scaled. Values beyond `limit` either way count as the limit.
struct Centering {
  ImageParam origin;
  Expr scale, limit;
  Expr first = 0;  // Where the row's origin begins, if there are several.
};

/// x * scale - origin, rounded to `result`.
inline Expr centered(const ImageParam& rows, const Centering& how, const Type& result) {
  const Type type = how.origin.type();
  const Expr limit = cast(type, min(how.limit, f64(type.max()))), x = cast(type, rows(col, row));
  return cast(result, (rows.type().is_float() ? clamp(x, -limit, limit) : x) * cast(type, how.scale) -
                          how.origin(how.first + col));
}

/// values(col, row) is centered, and norm(row) is the sum of its squares.
struct CenteredRows {
  Func values{"centered"}, norm{"norm"};
  RDom cols;
};

inline CenteredRows center_rows(const ImageParam& rows, const Centering& how) {
  CenteredRows s;
  s.cols = RDom(0, extent(rows));
  s.values(col, row) = centered(rows, how, Float(32));
  s.norm(row) += s.values(s.cols, row) * s.values(s.cols, row);
  return s;
}

/// The floor keeps the product of two steps a normal float.
constexpr float kLeastStep = 0x1p-60f;

/// A bound on the distance from a row to its integers times the step, from the float32 sum of the squared errors.
inline Expr residual_bound(const Expr& squares, const Expr& cols, const Expr& step) {
  return sqrt(squares) * (1 + (f32(cols) + 16) * 0x1p-23f) + sqrt(f32(cols)) * step * 0x1p-14f;
}

/// Each row as step * q, with integers q from -127 to 127. bytes holds q + 128.
/// terms(row) = {|q|, step, a bound on the distance from step * q to the row, the dot product of q and `zero`}.
struct QuantizedRows {
  Func largest{"largest"}, step{"step"}, q{"q"}, sums{"sums"}, bytes{"bytes"}, terms{"terms"};
  RDom cols;
};

inline QuantizedRows quantize_rows(const ImageParam& rows, const ImageParam& zero) {
  QuantizedRows s;
  s.cols = RDom(0, extent(rows));
  s.largest(row) = 0.0f;
  s.largest(row) = max(s.largest(row), abs(rows(s.cols, row)));
  const Expr step = max(s.largest(row) / 127, kLeastStep);
  s.step(row) = {step, 1 / step};

  s.q(col, row) = nearest_integer(rows(col, row) * s.step(row)[1]);
  s.bytes(col, row) = cast<uint8_t>(s.q(col, row) + 128);

  const Expr q = s.q(s.cols, row), error = rows(s.cols, row) - f32(q) * s.step(row)[0];
  s.sums(row) = {0, 0.0f, 0};
  s.sums(row) = {s.sums(row)[0] + q * q, s.sums(row)[1] + error * error, s.sums(row)[2] + q * zero(s.cols)};

  const Expr residual = residual_bound(s.sums(row)[1], extent(rows), s.step(row)[0]);
  s.terms(row) = {sqrt(f32(s.sums(row)[0])), s.step(row)[0], residual, s.sums(row)[2]};
  return s;
}

}  // namespace nearkit::algorithms
