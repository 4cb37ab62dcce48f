#include "io/plot/axes.h"

#include <algorithm>
#include <iomanip>

#include "files/naming.h"

namespace nearkit::io {
namespace {

constexpr int64_t tick_length = 6;
constexpr int64_t label_gap = 12;

int exponent_of(double value) { return static_cast<int>(std::floor(std::log10(value) + 1e-9)); }

int64_t widest(const std::vector<Tick>& ticks) {
  int64_t width = 0;
  for (const Tick& tick : ticks) width = std::max(width, Canvas::text_width(tick.label));
  return width;
}

std::vector<Tick> upward_ticks(const Axes& axes) {
  return round_ticks(axes.y.interval, static_cast<int>(std::clamp<int64_t>(axes.box.height / 45, 2, 10)),
                     axes.y.least_step);
}

}  // namespace

std::vector<Tick> round_ticks(Interval interval, int most, double least_step) {
  const double largest = std::max(std::abs(interval.low), std::abs(interval.high));
  const double wanted =
      std::max(interval.high / std::max(most - 1, 2) - interval.low / std::max(most - 1, 2), least_step);
  if (!std::isfinite(largest) || !std::isfinite(wanted)) return {};
  const Tick lone{interval.low, text(interval.low)};
  if (wanted <= largest * 1e-14 || wanted < 1e-300) return {lone};
  const double decade = std::pow(10.0, exponent_of(wanted));
  const double step = decade * (wanted <= decade ? 1 : wanted <= 2 * decade ? 2 : wanted <= 5 * decade ? 5 : 10);
  if (!std::isfinite(step)) return {lone};
  const int last_digit = exponent_of(step);
  const bool plain = last_digit >= -5 && largest < 1e8;
  std::vector<Tick> ticks;
  const auto last = static_cast<int64_t>(std::floor(interval.high / step + 1e-9));
  for (auto index = static_cast<int64_t>(std::ceil(interval.low / step - 1e-9)); index <= last; ++index) {
    const double value = static_cast<double>(index) * step;
    const int digits = plain ? std::max(-last_digit, 0) : std::max(exponent_of(largest) - last_digit + 1, 1);
    ticks.push_back({value, text(plain ? std::fixed : std::defaultfloat, std::setprecision(digits), value)});
  }
  if (ticks.empty()) return {lone};
  if (std::ssize(ticks) > most) ticks.resize(std::max(most, 1));
  return ticks;
}

Point Axes::place(Point values) const {
  return {static_cast<double>(box.left) + x.interval.share(values.x) * static_cast<double>(box.width),
          static_cast<double>(box.bottom()) - y.interval.share(values.y) * static_cast<double>(box.height)};
}

int64_t Axes::left_margin() const { return widest(upward_ticks(*this)) + 2 * label_gap; }

void Axes::draw(Canvas& canvas) const {
  canvas.frame(box);
  for (const Tick& tick : upward_ticks(*this)) {
    const auto at = static_cast<int64_t>(place({0, tick.value}).y);
    canvas.fill({box.left - tick_length, at, tick_length, 1}, ink);
    canvas.text(box.left - label_gap, at, tick.label, Align::right);
  }
  std::vector<Tick> ticks;
  for (int most = 10; most > 1; --most) {
    ticks = round_ticks(x.interval, most, x.least_step);
    if (most * (widest(ticks) + 2 * label_gap) <= box.width) break;
  }
  for (const Tick& tick : ticks) {
    const auto at = static_cast<int64_t>(place({tick.value, 0}).x);
    canvas.fill({at, box.bottom(), 1, tick_length}, ink);
    canvas.text(at, box.bottom() + Canvas::text_height, tick.label, Align::center);
  }
  canvas.text(box.left + box.width / 2, box.bottom() + 9 * Canvas::text_height / 4, x.title, Align::center);
  canvas.text(box.left, box.top - Canvas::text_height + 2, y.title);
}

}  // namespace nearkit::io
