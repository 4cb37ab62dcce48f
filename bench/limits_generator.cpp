// Loops that do nothing but multiply, or nothing but read.
#include <Halide.h>

namespace nearkit {

using namespace Halide;

/// sums(lane, a, b) adds up stream(.., a, step) * held(.., b) over all steps, `rounds` times over. Each lane takes
/// `depth` neighbouring elements at once, as the screens do.
class MultiplyAdds : public Generator<MultiplyAdds> {
 public:
  GeneratorParam<Type> type{"type", Float(32)};
  GeneratorParam<int> bytes{"bytes", 64}, depth{"depth", 1};

  Input<Buffer<void, 3>> stream{"stream"};
  Input<Buffer<void, 2>> held{"held"};
  Input<int32_t> rounds{"rounds"};
  Output<Buffer<void, 3>> sums{"sums"};

  void configure() {
    // Without an 8-bit dot product, bytes are multiplied as int16.
    stream.set_type(depth == 2 ? Int(16) : type.value());
    held.set_type(depth == 1 ? type.value() : Int(32 / depth));
    sums.set_type(sum_type());
  }

  void generate() {
    r_ = RDom(0, depth, 0, stream.dim(2).extent(), 0, rounds);
    const Expr i = lane_ * depth + r_.x;
    chains_(lane_, a_, b_) += cast(sum_type(), stream(i, a_, r_.y)) * cast(sum_type(), held(i, b_));
    sums(lane_, a_, b_) = chains_(lane_, a_, b_);
  }

  /// Twelve chains cover the latency of two multipliers, and leave four of sixteen registers for the operands.
  void schedule() {
    const int lanes = bytes / sum_type().bytes(), width = lanes * depth;
    stream.dim(0).set_min(0).dim(1).set_min(0).set_stride(width).dim(2).set_min(0).set_stride(4 * width);
    sums.bound(lane_, 0, lanes).bound(a_, 0, 4).bound(b_, 0, 3).vectorize(lane_).unroll(a_).unroll(b_);
    chains_.compute_at(sums, Var::outermost()).vectorize(lane_).unroll(a_).unroll(b_);
    Stage add = chains_.update().reorder(r_.x, lane_, b_, a_, r_.y, r_.z);
    if (depth > 1) add.atomic().vectorize(r_.x);
    add.vectorize(lane_).unroll(a_).unroll(b_);
  }

 private:
  [[nodiscard]] Type sum_type() const { return type.value().is_float() ? type.value() : Int(32); }

  Var lane_{"lane"}, a_{"a"}, b_{"b"};
  Func chains_{"chains"};
  RDom r_;
};

/// The sum of a multiple of 64 values.
class ReadSum : public Generator<ReadSum> {
 public:
  GeneratorParam<Type> type{"type", UInt(32)};

  Input<Buffer<uint32_t, 1>> values{"values"};
  Output<Buffer<uint32_t, 0>> total{"total"};

  void generate() {
    const int lanes = 4 * natural_vector_size<float>();
    const RDom steps(0, values.dim(0).extent() / lanes), across(0, lanes);
    shares_(lane_) += values(steps * lanes + lane_);
    total() = sum(shares_(across));
  }

  void schedule() { shares_.compute_root().vectorize(lane_).update().vectorize(lane_); }

 private:
  Var lane_{"lane"};
  Func shares_{"shares"};
};

}  // namespace nearkit

HALIDE_REGISTER_GENERATOR(nearkit::MultiplyAdds, multiply_adds)
HALIDE_REGISTER_GENERATOR(nearkit::ReadSum, read_sum)
