// Labels each pixel by its chromaticity. The preprocessing is fused into nearkit's argmin, so no float image is stored.
#include <nearkit/halide.h>

using namespace Halide;

class Segment : public Generator<Segment> {
 public:
  GeneratorParam<bool> own_schedule{"own_schedule", true};

  Input<Buffer<uint8_t, 3>> image{"image"};     // (channel, x, y)
  Input<Buffer<float, 2>> classes{"classes"};   // (channel, class): shares of red, green and blue.
  Output<Buffer<int32_t, 2>> labels{"labels"};  // (x, y)

  void generate() {
    const Var c("c"), x("x"), y("y"), strip("strip");
    Func shares("shares");
    const Expr inside = min(likely(x), image.dim(1).max());
    const auto channel = [&](const Expr& which) { return cast<float>(image(which, inside, y)) + 1; };
    shares(c, x, y) = channel(c) / (channel(0) + channel(1) + channel(2));

    nearkit::halide::Argmin nearest(shares, classes, 3, classes.dim(1).extent(), {x, y});
    labels(x, y) = nearest.label(x, y);
    if (!own_schedule) return nearest.schedule(labels, get_target());

    // Our own schedule: lines in parallel, and two vectors of pixels that stay in registers. An image is at least that
    // wide.
    const int width = 2 * natural_vector_size<float>();
    image.dim(0).set_bounds(0, 3).dim(1).set_stride(3);
    labels.split(x, strip, x, width).vectorize(x).parallel(y);
    nearest.values.compute_at(labels, strip).reorder_storage(x, nearest.col).unroll(nearest.col).vectorize(x);
    nearest.best.compute_at(labels, strip).vectorize(x).update().reorder(x, nearest.centers).vectorize(x);
    nearest.squares.compute_at(nearest.best, nearest.centers).vectorize(x).update().unroll(nearest.cols).vectorize(x);
  }
};

HALIDE_REGISTER_GENERATOR(Segment, segment)
