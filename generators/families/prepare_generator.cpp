#include "kernel_generator.h"
#include "schedules/cpu/prefetch_inputs.h"
#include "schedules/cpu/prepare.h"

namespace nearkit {

class ToColumns : public KernelGenerator<ToColumns> {
 public:
  GeneratorParam<Type> result{"result", Float(32)};
  GeneratorParam<int> unrolled{"unrolled", 0};

  Input<Buffer<void, 2>> rows{"rows"};
  Input<Buffer<void, 1>> origin{"origin"};
  Input<double> scale{"scale"}, limit{"limit"};
  Output<Buffer<void, 2>> columns{"columns"};

  void configure() {
    rows.set_type(type);
    origin.set_type(algorithms::centering_type(type));
    columns.set_type(result.value());
  }

  void generate() {
    Func centered("centered");
    centered(col, row) = algorithms::centered(rows, {origin, scale, limit}, result);
    columns(row, col) = centered(col, row);

    cpu::schedule_columns(centered, columns, rows, unrolled, vector_target());
    get_pipeline().add_custom_lowering_pass(new cpu::Butterfly(centered.name()));
    cpu::prefetch_in_order(get_pipeline(), rows);
  }
};

class CenterRows : public KernelGenerator<CenterRows> {
 public:
  Input<Buffer<void, 2>> rows{"rows"};
  Input<Buffer<void, 1>> origin{"origin"};
  Input<double> scale{"scale"}, limit{"limit"};
  Output<Buffer<float, 2>> values{"values"};
  Output<Buffer<float, 1>> norms{"norms"};

  void configure() {
    rows.set_type(type);
    origin.set_type(algorithms::centering_type(type));
  }

  void generate() {
    algorithms::CenteredRows stages = algorithms::center_rows(rows, {origin, scale, limit});
    values(col, row) = stages.values(col, row);
    norms(row) = stages.norm(row);
    cpu::schedule(stages, values, norms, vector_target());
    cpu::prefetch_in_order(get_pipeline(), rows);
  }
};

class QuantizeRows : public KernelGenerator<QuantizeRows> {
 public:
  Input<Buffer<float, 2>> rows{"rows"};
  Input<Buffer<int32_t, 1>> zero{"zero"};
  Output<Buffer<uint8_t, 2>> bytes{"bytes"};
  Output<Func> terms{"terms", {Float(32), Float(32), Float(32), Int(32)}, 1};

  void generate() {
    algorithms::QuantizedRows stages = algorithms::quantize_rows(rows, zero);
    bytes(col, row) = stages.bytes(col, row);
    terms(row) = stages.terms(row);
    rows.dim(0).set_extent(extent(rows) / 16 * 16);
    cpu::schedule(stages, bytes, terms, vector_target());
  }
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::ToColumns, to_columns)
HALIDE_REGISTER_GENERATOR(nearkit::CenterRows, center_rows)
HALIDE_REGISTER_GENERATOR(nearkit::QuantizeRows, quantize_rows)
