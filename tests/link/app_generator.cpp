#include <Halide.h>

class Doubled : public Halide::Generator<Doubled> {
 public:
  Input<Buffer<int32_t, 1>> in{"in"};
  Output<Buffer<int32_t, 1>> out{"out"};

  void generate() {
    const Halide::Var i("i");
    out(i) = 2 * in(i);
    out.parallel(i);
  }
};

HALIDE_REGISTER_GENERATOR(Doubled, doubled)
