#include "runtime/tuning.h"

#include <algorithm>
#include <array>
#include <vector>

#include "nearkit/error.h"
#include "runtime/table.h"
#include "runtime/text.h"

namespace nearkit::detail {
namespace {

using enum Concern;

constexpr auto kParameters = std::to_array<TuningParameter>({
    {"block_bytes", &Tuning::block_bytes, 16 << 10, 1 << 20, labels},
    {"byte_block_rows", &Tuning::byte_block_rows, 64, 2048, labels},
    {"least_block_work", &Tuning::least_block_work, 1 << 14, 1 << 26, labels},
    {"transposed_centers", &Tuning::transposed_centers, 1, 128, labels},
    {"transposed_values", &Tuning::transposed_values, 128, 16384, labels},
    {"encoded_values", &Tuning::encoded_values, 128, 16384, labels},
    {"early_seeds", &Tuning::early_seeds, 2, 1024, labels},
    {"seed_tile_bytes", &Tuning::seed_tile_bytes, 1024, 65536, labels},
    {"private_sum_bytes", &Tuning::private_sum_bytes, 1024, 1 << 20, labels},
    {"collapse_rows", &Tuning::collapse_rows, 16384, 1 << 24, labels},
    {"query_block_bytes", &Tuning::query_block_bytes, 16 << 10, 2 << 20, neighbors},
    {"query_block_rows", &Tuning::query_block_rows, 8, 1024, neighbors},
    {"run_bytes", &Tuning::run_bytes, 16 << 10, 2 << 20, neighbors},
    {"run_rows", &Tuning::run_rows, 32, 2048, neighbors},
    {"direct_queries", &Tuning::direct_queries, 1, 64, neighbors},
    {"tasks_per_thread", &Tuning::tasks_per_thread, 1, 32, neighbors},
    {"cost_byte_column", &Tuning::cost_byte_column, 1, 100'000, costs},
    {"cost_float_column", &Tuning::cost_float_column, 1, 100'000, costs},
    {"cost_wide_pair", &Tuning::cost_wide_pair, 1, 100'000, costs},
    {"cost_int16_column", &Tuning::cost_int16_column, 1, 100'000, costs},
    {"cost_int16_pair", &Tuning::cost_int16_pair, 1, 100'000, costs},
    {"cost_product_column", &Tuning::cost_product_column, 1, 100'000, costs},
    {"cost_difference_column", &Tuning::cost_difference_column, 1, 100'000, costs},
    {"cost_narrow_pair", &Tuning::cost_narrow_pair, 1, 100'000, costs},
    {"cost_int16_transpose", &Tuning::cost_int16_transpose, 1, 100'000, costs},
    {"cost_float_transpose", &Tuning::cost_float_transpose, 1, 100'000, costs},
    {"cost_exact_column", &Tuning::cost_exact_column, 1, 100'000, costs},
});

}  // namespace

std::span<const TuningParameter> tuning_parameters() { return kParameters; }

bool set_parameter(Tuning& tuning, std::string_view name, std::string_view value) {
  const auto* parameter = std::ranges::find(kParameters, name, &TuningParameter::name);
  int64_t number = 0;
  if (parameter == kParameters.end() || !read_number(value, number)) return false;
  if (number < parameter->least || number > parameter->most) return false;
  tuning.*parameter->value = number;
  return true;
}

const Tuning& default_tuning(int target) {
  static const std::vector<Tuning> defaults = [] {
    std::vector<Tuning> all;
    for (const TargetRow& row : table::targets) {
      Tuning tuning = all.empty() ? Tuning{} : all[std::max(row.extends, 0)];
      for (std::string_view list = row.parameters; !list.empty();) {
        std::string_view value = take_word(list);
        const std::string_view name = take_word(value, '=');
        if (!set_parameter(tuning, name, value))
          throw Error(text("the target ", row.name, " cannot set ", name, " to ", value));
      }
      all.push_back(tuning);
    }
    return all;
  }();
  return defaults[target];
}

}  // namespace nearkit::detail
