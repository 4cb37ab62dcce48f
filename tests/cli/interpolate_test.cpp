#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <sstream>

#include "io/image/image.h"
#include "io/plot/colors.h"
#include "nearkit/execution.h"
#include "public_data.h"
#include "test_files.h"
#include "tool.h"

namespace nearkit::test {
namespace {

const std::string kCases = NEARKIT_KEPT_CASES;

class InterpolateTool : public testing::Test {
 protected:
  InterpolateTool() {
    write_file("line.csv", "x,y,z\n0,0,10\n4,0,30\n");
    write_file("poles.csv", "x,y,z\n0,0,1\n0,10,9\n");
    write_file("cover.csv", "east,north,cover\n0,0,wood\n4,0,\"grass, wet\"\n2,0,\n");
    write_file("at.csv", "1,0\n0,0\n50,0\n");
  }

  /// The contents of the output.
  static std::string written(const std::string& arguments, const std::string& output = "out.csv") {
    const Outcome outcome = run_tool("interpolate " + arguments + " -o " + output);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.status == 0 ? read_file(output) : "";
  }

  static std::vector<double> numbers(std::string text) {
    std::ranges::replace(text, ',', ' ');
    std::istringstream in(text);
    return {std::istream_iterator<double>(in), {}};
  }

  static int64_t pixels_of(const std::string& png, io::Color color) {
    const Matrix<uint8_t> pixels = io::decode_image(png).pixels;
    int64_t count = 0;
    for (int64_t i = 0; i < pixels.rows; ++i) count += io::Color{pixels(i, 0), pixels(i, 1), pixels(i, 2)} == color;
    return count;
  }

  static void write_survey() {
    std::ostringstream text;
    for (int i = 1; i <= 300; ++i)
      text << std::fmod(i * 0.7548777, 1) << "," << std::fmod(i * 0.56984, 1) << "," << 100 + i % 7 << "\n";
    write_file("survey.csv", text.str());
  }

  ScratchFolder folder_;
};

TEST_F(InterpolateTool, EstimatesAList) {
  EXPECT_EQ(written("line.csv --at at.csv --radius 5"), "15\n10\nnan\n");
  EXPECT_EQ(written("line.csv --at at.csv -k 1", "out.npy"), npy("<f8", "(3,)", raw<double>({10, 10, 30})));
  EXPECT_NEAR(numbers(written("line.csv --at at.csv --power 2")).at(0), 12, 1e-12);
}

TEST_F(InterpolateTool, FindsTheQueriesColumnsByName) {
  write_file("two.csv", "id,a,y,x,b\n7,10,0,0,1\n8,30,0,4,5\n");
  write_file("named.csv", "y,other,x\n0,99,1\n");
  EXPECT_EQ(written("two.csv --columns x,y,a,b --at named.csv"), "15,2\n");
}

TEST_F(InterpolateTool, TakesMoreDimensions) {
  write_file("wide.csv", "0,0,0,0,0,10\n0,0,0,0,4,30\n");
  write_file("wide_at.csv", "0,0,0,0,1\n");
  EXPECT_EQ(written("wide.csv --at wide_at.csv"), "15\n");
}

TEST_F(InterpolateTool, MeasuresAcrossTheDateLine) {
  write_file("pacific.csv", "179,0,1\n-179.9,0,2\n");
  write_file("ship.csv", "179.9,0\n");
  EXPECT_EQ(written("pacific.csv --at ship.csv -k 1 --lonlat"), "2\n");
  EXPECT_EQ(written("pacific.csv --at ship.csv -k 1"), "1\n");
}

TEST_F(InterpolateTool, VotesOnTextAndSkipsAnEmptyClass) {
  const Outcome outcome = run_tool("interpolate cover.csv --mode majority --size 2x1 -o out.csv --json");
  EXPECT_EQ(read_file("out.csv"), "wood,\"grass, wet\"\n");
  EXPECT_EQ(outcome.err, "nearkit: warning: skipped 1 point with an empty value\n");
  EXPECT_EQ(parse_json(outcome.out).at("/classes/1/text"), "wood");
  EXPECT_EQ(written("cover.csv --mode majority --at at.csv --radius 5", "out.npy"),
            npy("<i8", "(3,)", raw<int64_t>({1, 1, -9999})));
}

TEST_F(InterpolateTool, KeepsClassesThatFloat64CannotHold) {
  write_file("ids.csv", "0,0,9007199254740993\n2,0,\n4,0,-1\n");
  EXPECT_EQ(written("ids.csv --mode majority --size 2x1 --save-case case.npz"), "9007199254740993,-1\n");
  EXPECT_EQ(run_tool("check case.npz --target auto").status, 0);
}

TEST_F(InterpolateTool, WritesAGridWithNorthOnTop) {
  const std::string job = "poles.csv -k 1 --size 3x2 --bounds=-7.5,0,7.5,10 --radius 3";
  EXPECT_EQ(written(job, "out.asc"),
            "ncols 3\nnrows 2\nxllcorner -7.5\nyllcorner 0\ncellsize 5\nNODATA_value -9999\n"
            "-9999 9 -9999\n-9999 1 -9999\n");
  EXPECT_EQ(written(job), "nan,9,nan\nnan,1,nan\n");
  EXPECT_EQ(written("poles.csv -k 1 --size 1x2", "out.npy"), npy("<f8", "(2, 1)", raw<double>({9, 1})));
}

TEST_F(InterpolateTool, NoDataIsNeverAValue) {
  write_file("deep.csv", "0,0,-9999\n4,0,5\n");
  EXPECT_NE(written("deep.csv --size 2x1", "out.asc").find("NODATA_value -99999\n"), std::string::npos);
  EXPECT_NE(written("deep.csv --size 2x1 --mode majority", "out.asc").find("NODATA_value -10000\n"), std::string::npos);
}

TEST_F(InterpolateTool, DrawsAMapWithALegend) {
  const std::string map = written("poles.csv -k 1 --size 1x3 --bounds 0,0,1,9", "map.png");
  constexpr int64_t kCell = 160 * 160;
  EXPECT_EQ(pixels_of(map, io::sequential_color(1)) / kCell, 1);
  EXPECT_EQ(pixels_of(map, io::sequential_color(0)) / kCell, 2);
  EXPECT_GT(pixels_of(map, io::sequential_color(1)) % kCell, 0);
  const std::string classes = written("cover.csv --mode majority --size 2x1", "map.png");
  for (const int code : {0, 1}) EXPECT_EQ(pixels_of(classes, io::categorical_color(code)), 240 * 240 + 16 * 16);
}

TEST_F(InterpolateTool, StripsWithinAMemoryLimitChangeNothing) {
  write_survey();
  const std::string whole = written("survey.csv --size 900x700", "out.npy");
  EXPECT_GT(whole.size(), 5'000'000);
  EXPECT_TRUE(written("survey.csv --size 900x700 --memory 3M --threads 2", "out.npy") == whole);
  EXPECT_EQ(check_failure("interpolate survey.csv --size 900x700 --memory 40K -o no.npy", 1, "the memory limit is"),
            "");
}

TEST_F(InterpolateTool, NamesWhatIsWrong) {
  write_file("nan.csv", "x,y,z\n0,0,1\n1,inf,2\n");
  write_file("none.csv", "x,y,z\n0,0,\n");
  write_file("two.csv", "0,0,1,2\n");
  const auto expect = [](const std::string& arguments, int status, const std::string& start) {
    EXPECT_EQ(check_failure("interpolate " + arguments, status, start), "") << arguments;
  };
  expect("line.csv -o o.csv", 2, "give either --size for a grid, or --at");
  expect("line.csv --size 2x2 --at at.csv -o o.csv", 2, "give either --size");
  expect("line.csv --size 2x0 -o o.csv", 2, "--size: ");
  expect("line.csv --size 2x2 --bounds 0,0,0,1 -o o.csv", 2, "--bounds: ");
  expect("line.csv --at at.csv -o o.asc", 2, "o.asc: this format holds a grid");
  expect("line.csv --size 2x2 -o o.gif", 2, "o.gif: the name must end in");
  expect("line.csv --size 2x2 --bounds 1,0,0,1 -o o.csv", 2, "--bounds: XMIN must be below XMAX");
  expect("line.csv --size 200000000x1 -o o.png", 2, "--size: the limit for a .png");
  expect("line.csv --size 1000000x1000000 -o o.png", 2, "--size: the limit for a .png");
  expect("line.csv --size 2x2 --crs EPSG:6326 -o o.tif", 2, "--crs: expected the EPSG code");
  expect("line.csv --size 2x2 --crs EPSG:28992 -o o.asc", 2, "--crs goes with a .tif");
  expect("line.csv --size 2x2 --crs EPSG:28992 --lonlat -o o.tif", 2, "--crs: EPSG:28992 is projected");
  EXPECT_EQ(check_failure("interpolate line.csv --size 200x200 -o o.tif", 1, "o.tif: cannot write: File too large",
                          "ulimit -f 20;"),
            "");
  expect("line.csv --size 2x2 -o o.csv --save-case case.csv", 2, "case.csv: the name must end in .npz");
  expect("nan.csv --size 2x2 -o o.csv --save-case case.npz", 1, "nan.csv: line 3");
  expect("none.csv --columns x,y,z --size 2x2 -o o.csv", 1, "none.csv: ");
  expect("at.csv --size 2x2 -o o.csv", 1, "at.csv: 2 columns are too few");
  expect("two.csv --size 2x2 -o o.png", 1, "o.png: this format holds one value in a cell");
}

bool lacks(const std::string& program) {
  const bool missing = run_program(program, "--version").status != 0;
  EXPECT_FALSE(missing && std::getenv("NEARKIT_REQUIRE_TOOLS") != nullptr) << "there is no " << program;
  return missing;
}

TEST_F(InterpolateTool, AgreesWithGdalOnTheMeuseZinc) {
  const std::string meuse = public_data("meuse/meuse.csv");
  if (lacks("gdal_grid") || meuse.empty()) GTEST_SKIP() << "needs meuse and GDAL";
  // Off the whole meters, so that there are no ties.
  const std::string job = meuse + " --columns x,y,zinc --size 39x52 --bounds 178440.37,329600.11,181560.37,333760.11";
  const std::vector<double> ours = numbers(written(job));
  written(job, "zinc.asc");
  write_file("meuse.vrt", "<OGRVRTDataSource><OGRVRTLayer name='meuse'><SrcDataSource>" + meuse +
                              "</SrcDataSource><GeometryField encoding='PointFromColumns' x='x' y='y' z='zinc'/>"
                              "</OGRVRTLayer></OGRVRTDataSource>");
  ASSERT_EQ(run_program("gdal_grid",
                        "-a invdistnn:power=1:radius=10000:max_points=11 -txe 178440.37 181560.37 -tye 333760.11 "
                        "329600.11 -outsize 39 52 -ot Float64 meuse.vrt zinc.tif")
                .status,
            0);
  // Each as GDAL reads it: the x and y of a cell's center, and its value.
  const auto cells = [](const std::string& name) {
    return numbers(run_program("gdal_translate", "-q -of XYZ " + name + " /vsistdout/").out);
  };
  const std::vector<double> theirs = cells("zinc.tif"), placed = cells("zinc.asc");
  ASSERT_EQ(ours.size(), 39 * 52);
  ASSERT_EQ(theirs.size(), 3 * ours.size());
  ASSERT_EQ(placed.size(), theirs.size());
  for (size_t i = 0; i < theirs.size(); ++i) ASSERT_NEAR(placed[i], theirs[i], 1e-3) << i;
  for (size_t i = 0; i < ours.size(); ++i) ASSERT_NEAR(ours[i], theirs[3 * i + 2], 1e-3) << i;
}

TEST_F(InterpolateTool, GdalPlacesAGeoTiff) {
  if (lacks("gdalinfo")) GTEST_SKIP() << "needs GDAL";
  const auto info = [](const std::string& arguments) {
    written(arguments, "out.tif");
    const Outcome outcome = run_program("gdalinfo", "-json out.tif");
    EXPECT_EQ(outcome.err, "");
    return parse_json(outcome.out);
  };
  const auto value_at = [](const std::string& lonlat) {
    return run_program("gdallocationinfo", "-valonly -wgs84 out.tif " + lonlat).out;
  };
  // The origin of the Dutch grid, at 155000, 463000, is a tower in Amersfoort.
  write_file("dutch.csv", "x,y,a,b\n155000,463000,1.25,2\n157000,461000,3,4\n");
  Json json = info("dutch.csv --size 3x3 --bounds 154500,460500,157500,463500 --radius 10 --crs EPSG:28992");
  EXPECT_EQ(value_at("5.3872 52.1552"), "1.25\n2\n");
  EXPECT_EQ(value_at("5.4164 52.1372"), "3\n4\n");
  EXPECT_EQ(value_at("5.4164 52.1552"), "nan\nnan\n");
  EXPECT_EQ(json.at("/bands/1/noDataValue"), "NaN");

  write_file("fiji.csv", "lon,lat,cover\n179,-17,reef\n-179,-16,sand\n");
  json = info("fiji.csv --lonlat --size 4x2 --mode majority");
  EXPECT_TRUE(json.at("/coordinateSystem/wkt").ends_with("ID[\"EPSG\",4326]]"));
  EXPECT_EQ(json.at("/bands/0/type"), "Int32");
  EXPECT_EQ(json.at("/bands/0/noDataValue"), "-9999.0");
  EXPECT_EQ(value_at("179.1 -16.9") + value_at("180.9 -16.1"), "0\n1\n");
  EXPECT_NE(run_tool("interpolate line.csv --size 2x2 -o out.tif").err.find("give --crs"), std::string::npos);
}

TEST_F(InterpolateTool, CrossesTheDateLine) {
  write_file("fiji.csv", "lon,lat,z\n179,-17,1\n-179,-16,2\n");
  for (const std::string bounds : {"", " --bounds 179,-17,-179,-16"}) {
    EXPECT_EQ(written("fiji.csv --lonlat -k 1 --size 4x1" + bounds), "1,1,2,2\n");
  }
}

TEST_F(InterpolateTool, PlacesAMapByTheCoordinatesNames) {
  write_file("plain.csv", "0,70,1\n8,71,2\n3,75,4\n");
  for (const std::string job : {" --size 3x2", " --size 3x2 --lonlat"}) {
    const std::string expected = written("plain.csv" + job);
    for (const std::string names : {"lat,lon", "y,x", "northing,easting", "centroid_lat,centroid_lon", "Lat (N),E",
                                    "decimalLatitude,decimalLongitude", "INTPTLAT,INTPTLONG"}) {
      write_file("named.csv", names + ",v\n70,0,1\n71,8,2\n75,3,4\n");
      EXPECT_EQ(written("named.csv" + job), expected) << names;
    }
    for (const char* table : {"id,x,y,v\n1,0,70,1\n2,8,71,2\n3,3,75,4\n", "v,lat,lon\n1,70,0\n2,71,8\n4,75,3\n",
                              "plate_lon,plate_lat,v\n0,70,1\n8,71,2\n3,75,4\n", "x1,x2,y\n0,70,1\n8,71,2\n3,75,4\n"}) {
      write_file("named.csv", table);
      EXPECT_EQ(written("named.csv" + job), expected) << table;
    }
  }
  for (const std::string names : {"x,t,y,v", "a,b,wind_x,wind_y", "t,v,x,y", "x,lon,y,lat"}) {
    write_file("named.csv", names + "\n1,2,3,4\n5,6,7,8\n");
    EXPECT_EQ(check_failure("interpolate named.csv --size 2x2 -o no.npy", 1, "named.csv: the names"), "") << names;
    written("named.csv --size 2x2 --columns 0-");
  }
}

TEST_F(InterpolateTool, AGeographicSystemMeasuresOnTheSphere) {
  write_file("north.csv", "lat,lon,v\n73,0,1\n74,3,2\n");
  const std::string job = "north.csv --size 4x4 --bounds=-1,72,4,75";
  EXPECT_TRUE(written(job + " --crs EPSG:4326", "a.tif") == written(job + " --lonlat", "b.tif"));
  EXPECT_EQ(check_failure("interpolate " + job + " --crs EPSG:4807 -o grads.tif", 2, "--crs: expected"), "");
}

TEST_F(InterpolateTool, TheLegendHasTheClassesOnTheMap) {
  std::string table = "x,y,kind\n";
  for (int i = 0; i < 246; ++i) table += std::to_string(i) + ".5,0.5,k" + std::to_string(i) + "\n";
  write_file("kinds.csv", table);
  const std::string map = written("kinds.csv --mode majority --size 40x1 --bounds 200,0,240,1", "map.png");
  // A cell and a swatch for each.
  for (const int i : {0, 20, 39}) EXPECT_EQ(pixels_of(map, io::categorical_color(i)), 12 * 12 + 16 * 16) << i;
  EXPECT_EQ(pixels_of(map, io::categorical_color(40)), 0);
}

TEST_F(InterpolateTool, ASavedCaseIsReplayedOnEveryTarget) {
  write_survey();
  written("survey.csv --size 30x20 --radius 0.05 --save-case grid.npz");
  written("survey.csv --at at.csv --lonlat --mode majority --save-case list.npz");
  const Outcome outcome = run_tool("check grid.npz list.npz --json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Json json = parse_json(outcome.out);
  EXPECT_EQ(json.at("/mismatches"), "0");
  EXPECT_EQ(json.at("/cases/0/target"), "reference");
  int run = 0;
  for (const TargetInfo& target : targets()) {
    if (!target.available) continue;
    const std::string path = "/cases/" + std::to_string(++run);
    EXPECT_EQ(json.at(path + "/target"), target.name);
    EXPECT_EQ(json.at(path + "/compared"), "600");
  }
  EXPECT_EQ(json.at("/cases/" + std::to_string(run + 2) + "/compared"), "3");
}

TEST_F(InterpolateTool, ReplayListsAndDrawsTheCellsThatDiffer) {
  constexpr io::Color kRed{220, 30, 30};
  const std::string target = targets().front().name, check = "check case.npz --diff diff.png --target " + target;
  // The middle cell lies on a point, and so does not go through the faulty kernel.
  written("line.csv --size 3x1 --bounds 1,-1,7,1 --save-case case.npz");
  EXPECT_EQ(run_tool(check).status, 0);
  EXPECT_EQ(pixels_of(read_file("diff.png"), kRed), 16 * 16);

  const Outcome outcome = run_program(NEARKIT_FAULTY_TOOL, check);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(outcome.err.starts_with("nearkit: case.npz: on " + target + ", row 0, column 0 is ")) << outcome.err;
  EXPECT_NE(outcome.out.find(", not 25\n"), std::string::npos) << outcome.out;
  EXPECT_EQ(pixels_of(read_file("diff.png"), kRed), 2 * 160 * 160 + 16 * 16);
}

/// The file was made by this very command.
TEST_F(InterpolateTool, Version1OfACaseIsStillWrittenAndRead) {
  written("cover.csv --mode majority -k 2 --power 1.5 --radius 3 --size 5x2 --bounds=-1,-1,9,3 --save-case case.npz");
  EXPECT_TRUE(read_file("case.npz") == read_file(kCases + "/interpolation_1.npz"));
  const Json json = parse_json(run_tool("check --json --target auto " + kCases + "/interpolation_1.npz").out);
  EXPECT_EQ(json.at("/cases/1/compared"), "10");
  EXPECT_EQ(json.at("/mismatches"), "0");
}

TEST_F(InterpolateTool, ReplayRefusesWhatIsNoCase) {
  const std::string saved = read_file(kCases + "/interpolation_1.npz");
  write_file("cut.npz", saved.substr(0, saved.size() / 2));
  EXPECT_EQ(check_failure("check cut.npz --diff d.png", 1, "cut.npz: "), "");
  EXPECT_EQ(check_failure("check line.csv", 1, "line.csv: "), "");
  EXPECT_EQ(check_failure("check --diff d.png", 2, "--diff draws one saved case"), "");
}

TEST_F(InterpolateTool, QueriesAreMatchedByWhatTheirNamesSay) {
  write_file("ids.csv", "id,x,y,v\n1,0,0,10\n2,4,0,30\n");
  write_file("xy.csv", "x,y\n1,0\n");
  write_file("compass.csv", "north,east\n0,1\n");
  EXPECT_EQ(written("ids.csv --at xy.csv"), "15\n");
  EXPECT_EQ(written("line.csv --at compass.csv"), "15\n");
  write_file("turned.csv", "y,x,v\n0,0,10\n0,4,30\n");
  write_file("bare.csv", "0,3\n");
  EXPECT_EQ(written("turned.csv --at bare.csv"), "25\n") << "in the points' order";
  write_file("stations.csv", "lat,lon,v\n60,0,10\n2,60,30\n");
  for (const char* names : {"Lat,Lon", "latitude,longitude"}) {
    write_file("places.csv", std::string(names) + "\n60,2\n");
    EXPECT_EQ(written("stations.csv --lonlat -k 1 --at places.csv"), "10\n") << names;
  }
}

TEST_F(InterpolateTool, CoordinatesAreNotGuessed) {
  write_file("xy.csv", "x,y\n1,0\n");
  write_file("compass.csv", "east,north\n1,0\n");
  write_file("ab.csv", "a,b\n1,0\n");
  write_file("stations.csv", "lat,lon,v\n60,0,10\n61.5,2,30\n");
  write_file("places.csv", "x,y\n0,0\n4,2\n");
  write_file("soils.csv", "x,y,soil,Remarks\n0,0,clay,wet\n4,0,sand,\n");
  write_file("known.csv", "x,y,soil\n1,0,clay\n");
  write_file("pandas.csv", "0,1\n1.0,0.0\n");
  const auto expect = [](const std::string& arguments, const std::string& start) {
    EXPECT_EQ(check_failure("interpolate " + arguments + " -o out.csv", 1, start), "") << arguments;
  };
  expect("cover.csv --at compass.csv", "compass.csv: has every column of the points");
  expect("line.csv --at ab.csv", "ab.csv: its columns 'a', 'b' cannot be matched");
  expect("stations.csv --columns lat,lon,v --lonlat --size 2x2", "stations.csv: --lonlat takes the longitude first");
  expect("stations.csv --lonlat --at at.csv", "at.csv: may have its latitudes first");
  expect("places.csv --at xy.csv", "places.csv: has only 'x', 'y'");
  expect("places.csv --at xy.csv --mode majority", "places.csv: has only 'x', 'y'");
  for (const std::string queries : {"xy.csv", "known.csv"}) {
    expect(
        "soils.csv --mode majority --at " + queries,
        "soils.csv: a majority takes 2 coordinates and one class, but there are 4 columns; pick them with --columns");
  }
  expect("line.csv --at pandas.csv", "pandas.csv: line 1 may name the columns");
  EXPECT_EQ(written("line.csv --at pandas.csv --header 1"), "15\n");
  EXPECT_EQ(written("line.csv --at ab.csv:a,b"), "15\n");
  EXPECT_EQ(written("places.csv --at xy.csv:x"), "0.5\n");
}

TEST_F(InterpolateTool, AListLargerThanTheLimitGoesInStrips) {
  std::vector<float> places(1'000'000);
  for (size_t i = 0; i < places.size(); ++i) places[i] = static_cast<float>(i * 7919 % 1009) / 250;
  write_file("many.npy", npy("<f4", "(500000, 2)", raw(places)));
  EXPECT_TRUE(written("line.csv --at many.npy --threads 1 --memory 3M", "a.npy") ==
              written("line.csv --at many.npy", "b.npy"));
  places.back() = NAN;
  write_file("many.npy", npy("<f4", "(500000, 2)", raw(places)));
  EXPECT_EQ(check_failure("interpolate line.csv --at many.npy --threads 1 --memory 3M -o -", 1,
                          "many.npy: row 499999, column 1 is NaN"),
            "");
}

TEST_F(InterpolateTool, ARefusalNamesTheLimitThatWasGiven) {
  EXPECT_EQ(check_failure("interpolate line.csv --size 400x400 --memory 100K -o map.png", 1,
                          "the memory limit is 102400 bytes, but this job needs "),
            "");
}

TEST_F(InterpolateTool, AGridOfLargeWholeMeansDoesNotPassForInt32) {
  write_file("large.csv", "x,y,z\n0,0,3000000001\n4,2,3000000003\n");
  EXPECT_NE(written("large.csv --size 2x1 -k 1", "out.asc").find("NODATA_value -9999.0\n"), std::string::npos);
}

}  // namespace
}  // namespace nearkit::test
