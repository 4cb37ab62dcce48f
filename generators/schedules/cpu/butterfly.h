// A block is transposed by storing each of its vectors with a stride, from which LLVM makes a hundred instructions for
// 8 by 8 values. This pass stores them whole, and then exchanges lanes between pairs of them in three rounds, which
// take thirty. The block never leaves the registers.
#pragma once

#include <Halide.h>

#include <stdexcept>

namespace nearkit::cpu {

/// The side of a transposed block.
constexpr int kSide = 8;

class Butterfly final : public Halide::Internal::IRMutator {
 public:
  /// The Func of this name holds one block, and its stores are unrolled.
  explicit Butterfly(std::string block) : block_(std::move(block)) {}

 private:
  using IRMutator::visit;

  Halide::Internal::Stmt visit(const Halide::Internal::Store* store) override {
    using namespace Halide;
    using namespace Halide::Internal;
    const Ramp* ramp = store->index.as<Ramp>();
    if (store->name != block_ || ramp == nullptr || !is_const(ramp->stride, kSide)) return store;
    const auto place = [&](int64_t vector) {
      return Ramp::make(make_const(ramp->base.type(), vector * kSide), make_one(ramp->base.type()), kSide);
    };
    const auto write = [&](int64_t vector, const Expr& value) {
      return Store::make(block_, value, place(vector), {}, store->predicate, {});
    };
    const int64_t number = as_const_int(ramp->base).value_or(-1);
    if (number < 0 || ramp->lanes != kSide) throw std::logic_error("the stores of " + block_ + " are not one block");
    Stmt all = write(number, store->value);
    if (number + 1 < kSide) return all;

    // A round swaps one bit of the vector's number with the same bit of the lane's.
    const Type type = store->value.type();
    const auto read = [&](int vector) { return Load::make(type, block_, place(vector), {}, {}, store->predicate, {}); };
    const std::vector pair{Variable::make(type, "first"), Variable::make(type, "second")};
    for (int bit = 1; bit < kSide; bit *= 2) {
      std::vector<int> low, high;
      for (int lane = 0; lane < kSide; ++lane) {
        low.push_back((lane & bit) != 0 ? kSide + lane - bit : lane);
        high.push_back(low.back() + bit);
      }
      for (int i = 0; i < kSide; ++i) {
        if ((i & bit) != 0) continue;
        const Stmt exchange =
            Block::make(write(i, Shuffle::make(pair, low)), write(i + bit, Shuffle::make(pair, high)));
        all = Block::make(all, LetStmt::make("first", read(i), LetStmt::make("second", read(i + bit), exchange)));
      }
    }
    return all;
  }

  std::string block_;
};

}  // namespace nearkit::cpu
