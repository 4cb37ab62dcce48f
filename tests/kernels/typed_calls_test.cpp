// Holds each typed call against the metadata that Halide compiled into every row of its kernel.
#include <HalideRuntime.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <regex>
#include <set>

#include "kernels/argmin.h"
#include "kernels/colors.h"
#include "kernels/distances.h"
#include "kernels/draws.h"
#include "kernels/kl.h"
#include "kernels/lists.h"
#include "kernels/means.h"
#include "kernels/neighbors.h"
#include "kernels/pairs.h"
#include "kernels/prepare.h"
#include "kernels/sums.h"
#include "runtime/text.h"

namespace nearkit::detail {

using Metadata = const halide_filter_metadata_t* (*)();

namespace table::metadata {
#define NEARKIT_KERNEL(name) extern const Metadata name[];
#include "kernel_list.inc"
#undef NEARKIT_KERNEL
}  // namespace table::metadata

namespace {

using namespace kernels;

const halide_filter_metadata_t& metadata_of(const KernelRows& kernel, const KernelRow& row) {
#define NEARKIT_KERNEL(name) {#name, table::metadata::name},
  static const std::map<std::string_view, const Metadata*> all{
#include "kernel_list.inc"
  };
#undef NEARKIT_KERNEL
  return *all.at(kernel.name)[&row - kernel.rows.data()]();
}

std::string type_name(ElementType type) {
  const char* kind = type == ElementType::bfloat16  ? "bfloat"
                     : type >= ElementType::float16 ? "float"
                     : type >= ElementType::uint8   ? "uint"
                                                    : "int";
  return text(kind, 8 * element_size(type));
}

std::string type_name(halide_type_t type) {
  return text(std::array{"int", "uint", "float", "handle", "bfloat"}.at(type.code), int{type.bits});
}

/// An argument as a call declares it. The type is empty where the row's parameters decide it.
struct Declared {
  int kind, rank;
  std::string type;
};

/// Initialises any one member of a call, and notes its type.
struct Recorder {
  std::vector<Declared>& found;
  ElementType row_type;

  template <class T, int kRank>
  operator ArrayArgument<T, kRank>() const {
    using Plain = std::remove_const_t<T>;
    found.push_back(
        {std::is_const_v<T> ? halide_argument_kind_input_buffer : halide_argument_kind_output_buffer, kRank, ""});
    if constexpr (std::is_same_v<Plain, RowType>) {
      found.back().type = type_name(row_type);
    } else if constexpr (!std::is_same_v<Plain, DerivedType>) {
      found.back().type = type_name(element_type_of<Plain>());
    }
    return Array();
  }

  template <class T>
  operator Scalar<T>() const {
    found.push_back({halide_argument_kind_input_scalar, 0, type_name(element_type_of<T>())});
    return T{};
  }
};

template <class Call>
std::vector<Declared> declared_types(ElementType row_type) {
  std::vector<Declared> found;
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
    [[maybe_unused]] const Call call{(static_cast<void>(kIndex), Recorder{found, row_type})...};
#pragma GCC diagnostic pop
  }(std::make_index_sequence<sizeof(Call) / sizeof(Argument)>());
  return found;
}

/// C++ cannot list the names of members, so they are read from the headers. A nested struct stands for its own.
std::vector<std::string> declared_names(const std::string& call) {
  static const std::string headers = [] {
    std::ostringstream all;
    for (const auto& file : std::filesystem::directory_iterator(NEARKIT_KERNEL_HEADERS))
      all << std::ifstream(file.path()).rdbuf();
    return all.str();
  }();
  const size_t begin = headers.find("struct " + call + " {");
  if (begin == std::string::npos) return {};
  const std::string body = headers.substr(begin, headers.find("};", begin) - begin);
  static const std::regex member(R"(\n  (\w+)(<[^>]*>)? ([\w, ]+);)");
  std::vector<std::string> names;
  for (std::sregex_iterator match(body.begin(), body.end(), member); match != std::sregex_iterator(); ++match) {
    if (!(*match)[2].matched) {
      std::ranges::copy(declared_names((*match)[1]), std::back_inserter(names));
      continue;
    }
    std::istringstream list((*match)[3]);
    for (std::string name; std::getline(list >> std::ws, name, ',');) names.push_back(name);
  }
  return names;
}

/// How the call differs from the rows of this kernel, or nothing.
template <class Call>
std::string mismatch(const std::string& call, const KernelRows& kernel) {
  const std::vector<std::string> names = declared_names(call);
  for (const KernelRow& row : kernel.rows) {
    const std::vector<Declared> declared = declared_types<Call>(row.type);
    const halide_filter_metadata_t& metadata = metadata_of(kernel, row);
    // The first is the user context.
    const std::span compiled = std::span(metadata.arguments, metadata.num_arguments).subspan(1);
    if (compiled.size() != declared.size() || names.size() != declared.size()) return "the number of arguments";
    for (size_t i = 0; i < declared.size(); ++i) {
      const std::string_view name = compiled[i].name;
      // Halide numbers the parts of a tuple, and the call names them.
      if (name != names[i] && name.find('.') == std::string_view::npos) return text("the name of ", name);
      if (compiled[i].kind != declared[i].kind) return text("the direction of ", name);
      if (compiled[i].dimensions != declared[i].rank) return text("the rank of ", name);
      if (!declared[i].type.empty() && declared[i].type != type_name(compiled[i].type))
        return text("the type of ", name);
    }
  }
  return "";
}

TEST(TypedCalls, MatchEveryRowOfTheTable) {
  std::set<std::string_view> unchecked{
#define NEARKIT_KERNEL(name) #name,
#include "kernel_list.inc"
  };
#define CHECK_ROWS(Call, rows)                               \
  EXPECT_EQ(mismatch<Call>(#Call, rows), "") << (rows).name; \
  unchecked.erase((rows).name)
#define CHECK(Call) CHECK_ROWS(Call, Call::kRows)
  CHECK(AcceptSeed);
  CHECK(AddSavings);
  CHECK(Aggregate);
  CHECK(Argmin);
  CHECK(AssignAggregate);
  CHECK(CenterRows);
  CHECK(ColorPoints);
  CHECK(ColorSums);
  CHECK(ColumnMinima);
  CHECK(ConfirmPairs);
  CHECK(ConvertRows);
  CHECK(CountMarks);
  CHECK(DifferenceMatrix);
  CHECK(DiffuseErrors);
  CHECK(DrawRows);
  CHECK(FindTies);
  CHECK(FrameLimits);
  CHECK(FrameRows);
  CHECK(Gather);
  CHECK(GatherColumns);
  CHECK(GatherRows);
  CHECK(GuessBytes);
  CHECK(GuessFloats);
  CHECK(KeepLedger);
  CHECK(KlGradient);
  CHECK(KlLogitSums);
  CHECK(KlNormalizers);
  CHECK(KlSums);
  CHECK(LabelProbabilities);
  CHECK(KeepNearest);
  CHECK(KeepWithin);
  CHECK(ListPairs);
  CHECK(LoosenBounds);
  CHECK(LowerBoundsInt16);
  CHECK(LowerBoundsNarrow);
  CHECK(LowerBoundsSparse);
  CHECK(LowerBoundsWide);
  CHECK(MarkBytes);
  CHECK(MarkFar);
  CHECK(MarkFloats);
  CHECK(MarkGains);
  CHECK(MoveRows);
  CHECK(NearestColor);
  CHECK(NearestInt16);
  CHECK(NearestListed);
  CHECK(NearestNarrow);
  CHECK(NearestWide);
  CHECK(NextCenters);
  CHECK(NextRound);
  CHECK(NodeDistances);
  CHECK(PackCenters);
  CHECK(PackRows);
  CHECK(PairBounds);
  CHECK(PairDistances);
  CHECK(PickRows);
  CHECK(Probe);
  CHECK(ProductLimits);
  CHECK(ProductMatrix);
  CHECK(QuantizeInt16);
  CHECK(QuantizeRows);
  CHECK(Quotients);
  CHECK(RefinePairs);
  CHECK(SamplingSums);
  CHECK(ScanSums);
  CHECK(ScanTotals);
  CHECK(Score);
  CHECK(ScoresWide);
  CHECK(MarkWide);
  CHECK(SelectNearest);
  CHECK(Sequence);
  CHECK(ShortestDistances);
  CHECK(TileSavings);
  CHECK(ToColumns);
  CHECK(UnitRows);
  CHECK(ValueRange);
  CHECK(WeighRows);
  CHECK(WeightedMeans);
  CHECK(WeightedVotes);
  CHECK_ROWS(ConfirmPairs, table::confirm_cosine);
  CHECK_ROWS(PairDistances, table::cosine_distances);
  CHECK_ROWS(PairDistances, table::dot_products);
  EXPECT_EQ(unchecked, std::set<std::string_view>());
}

TEST(TypedCalls, DoNotMatchAnotherKernel) {
  EXPECT_EQ(mismatch<Gather>("Gather", table::sequence), "the number of arguments");
  EXPECT_EQ(mismatch<Gather>("Gather", table::pick_rows), "the name of rows");
  struct FromScalar {
    Scalar<int32_t> list;
    In<int32_t, 1> values;
    Out<int32_t, 1> out;
  };
  EXPECT_EQ(mismatch<FromScalar>("Gather", table::gather), "the direction of list");
  EXPECT_EQ(mismatch<PickRows>("Gather", table::gather), "the rank of list");
  struct OfFloats {
    In<float, 1> list, values;
    Out<float, 1> out;
  };
  EXPECT_EQ(mismatch<OfFloats>("Gather", table::gather), "the type of list");
}

TEST(TypedCalls, TakeOnlyArgumentsOfTheirTypes) {
  EXPECT_TRUE((std::convertible_to<double, Scalar<double>>));
  EXPECT_FALSE((std::convertible_to<float, Scalar<double>>));
  EXPECT_FALSE((std::convertible_to<int64_t, Scalar<int32_t>>));
  EXPECT_TRUE((std::convertible_to<std::vector<float>&, Out<float, 1>>));
  EXPECT_FALSE((std::convertible_to<const std::vector<float>&, Out<float, 1>>));
  EXPECT_FALSE((std::convertible_to<std::vector<double>&, In<float, 1>>));
  EXPECT_FALSE((std::convertible_to<std::vector<float>&, In<float, 2>>));
  EXPECT_FALSE(std::default_initializable<Gather>);
}

}  // namespace

}  // namespace nearkit::detail
