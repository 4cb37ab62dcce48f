#include "kernel_generator.h"
#include "schedules/cpu/copy.h"
#include "schedules/gpu/quads.h"

namespace nearkit {

/// The listed rows, transposed.
class GatherColumns : public KernelGenerator<GatherColumns> {
 public:
  GeneratorParam<bool> row_major{"row_major", true};
  Input<Buffer<int32_t, 2>> rows{"rows"};
  Input<Buffer<int32_t, 1>> index{"index"};
  Output<Buffer<int32_t, 2>> columns{"columns"};

  void generate() {
    Func picked("picked"), staged("staged");
    picked(row) = pick(index, row, extent(rows, 1));
    staged(col, row) = rows(col, unsafe_promise_clamped(picked(row), 0, extent(rows, 1) - 1));
    columns(row, col) = staged(col, row);
    if (!row_major) rows.dim(0).set_stride(Expr()).dim(1).set_stride(1);

    cpu::schedule_gathered_columns(staged, columns, row_major);
    picked.compute_at(columns, row_major ? cpu::outer : cpu::tile).vectorize(row);
    get_pipeline().add_custom_lowering_pass(new cpu::Butterfly(staged.name()));
  }
};

/// A float16 or bfloat16 as a float32. A float16 takes a float32's place with its exponent 112 too low.
inline Expr from_bits(const Type& type, const Expr& x) {
  const Expr bits = cast<uint32_t>(x), magnitude = (bits & 0x7fff) << 13, infinity = 0x7c00 << 13;
  if (type.is_bfloat()) return reinterpret<float>(bits << 16);
  const Expr finite = reinterpret<uint32_t>(strict_float(reinterpret<float>(magnitude) * 0x1p112f));
  return reinterpret<float>(select(magnitude < infinity, finite, magnitude | 0x70000000) | (bits & 0x8000) << 16);
}

/// Rows of any type and strides, as dense rows of the type that they are computed in: those that `index` lists, or
/// unless `listed` all of them.
class ConvertRows : public KernelGenerator<ConvertRows> {
 public:
  /// OpenCL has no type for 16-bit floats, so a device takes their bits as uint16, and `stands_for` names the type.
  GeneratorParam<Type> result{"result", Float(32)}, stands_for{"stands_for", UInt(16)};
  Input<Buffer<void, 2>> rows{"rows"};
  Input<Buffer<int32_t, 1>> index{"index"};
  Input<int32_t> listed{"listed"};
  Output<Buffer<void, 2>> values{"values"};

  void configure() {
    rows.set_type(type);
    values.set_type(result.value());
  }

  void generate() {
    const Expr source = select(listed != 0, pick(index, row, extent(rows, 1)), row);
    const Expr x = rows(col, unsafe_promise_clamped(source, 0, extent(rows, 1) - 1));
    Func staged("staged");
    staged(col, row) = stands_for.value().is_float() ? from_bits(stands_for, x) : widened(result, x);
    values(col, row) = staged(col, row);
    rows.dim(0).set_stride(Expr());

    if (on_gpu()) return void(gpu::by_element(Func(values)));
    cpu::schedule_converted_rows(staged, values, rows, listed != 0, vector_target());
    get_pipeline().add_custom_lowering_pass(new cpu::Butterfly(staged.name()));
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::GatherColumns, gather_columns)
HALIDE_REGISTER_GENERATOR(nearkit::ConvertRows, convert_rows)
