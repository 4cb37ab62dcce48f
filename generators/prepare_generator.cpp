#include "kernel.h"
#include "schedules/cpu/prepare.h"
#include "schedules/gpu/prepare.h"

namespace nearkit {

class ToColumns : public Kernel<ToColumns> {
 public:
  GeneratorParam<Type> result{"result", Float(32)};
  GeneratorParam<int> unrolled{"unrolled", 0};

  Input<Buffer<void, 2>> rows{"rows"};
  Input<Buffer<void, 1>> origin{"origin"};
  Input<double> scale{"scale"};
  Output<Buffer<void, 2>> columns{"columns"};

  void configure() {
    rows.set_type(type);
    origin.set_type(algorithms::centering_type(type));
    columns.set_type(result.value());
  }

  void generate() {
    columns(row, col) = algorithms::centered(rows, origin, scale, result);
    start_at_zero({rows, origin, columns});
  }

  void schedule() {
    on_gpu() ? gpu::schedule_columns(columns) : cpu::schedule_columns(columns, rows, unrolled, get_target());
  }
};

class CenterRows : public Kernel<CenterRows> {
 public:
  Input<Buffer<void, 2>> rows{"rows"};
  Input<Buffer<void, 1>> origin{"origin"};
  Input<double> scale{"scale"};
  Output<Buffer<float, 2>> values{"values"};
  Output<Buffer<float, 1>> norms{"norms"};

  void configure() {
    rows.set_type(type);
    origin.set_type(algorithms::centering_type(type));
  }

  void generate() {
    stages_ = algorithms::center_rows(rows, origin, scale);
    values(col, row) = stages_.values(col, row);
    norms(row) = stages_.norm(row);
    start_at_zero({rows, origin, values, norms});
  }

  void schedule() {
    on_gpu() ? gpu::schedule(stages_, values, norms) : cpu::schedule(stages_, values, norms, get_target());
  }

 private:
  algorithms::CenteredRows stages_;
};

class QuantizeRows : public Kernel<QuantizeRows> {
 public:
  Input<Buffer<float, 2>> rows{"rows"};
  Input<Buffer<int32_t, 1>> zero{"zero"};
  Output<Buffer<uint8_t, 2>> bytes{"bytes"};
  Output<Func> terms{"terms", {Float(32), Float(32), Float(32), Int(32)}, 1};

  void generate() {
    stages_ = algorithms::quantize_rows(rows, zero);
    bytes(col, row) = stages_.bytes(col, row);
    terms(row) = stages_.terms(row);
    start_at_zero({rows, zero, bytes, first_buffer(terms)});
    rows.dim(0).set_extent(extent(rows) / 16 * 16);
  }

  void schedule() {
    on_gpu() ? gpu::schedule(stages_, bytes, terms) : cpu::schedule(stages_, bytes, terms, get_target());
  }

 private:
  algorithms::QuantizedRows stages_;
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::ToColumns, to_columns)
HALIDE_REGISTER_GENERATOR(nearkit::CenterRows, center_rows)
HALIDE_REGISTER_GENERATOR(nearkit::QuantizeRows, quantize_rows)
