// k-means from an application that knows nothing of Halide.
#include <nearkit/nearkit.h>

#include <iostream>
#include <vector>

int main() try {
  const std::vector<float> points{0, 0, 0, 1, 10, 0, 10, 3};
  const auto fit = nearkit::kmeans({points.data(), 4, 2}, 2);
  std::cout << "inertia " << fit.inertia << " on " << fit.target << "\n";
  try {
    nearkit::kmeans({points.data(), 4, 2}, 5);
  } catch (const nearkit::InvalidInput& error) {
    std::cout << "refused: " << error.what() << "\n";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
