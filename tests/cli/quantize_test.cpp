#include "nearkit/quantize.h"

#include <gtest/gtest.h>

#include <cmath>

#include "io/image/image.h"
#include "public_data.h"
#include "test_files.h"
#include "tool.h"

namespace nearkit::test {
namespace {

io::Image ramps() {
  io::Image image = io::blank_image(64, 48, 3);
  for (int64_t i = 0; i < image.pixels.rows; ++i) {
    for (int c = 0; c < 3; ++c) image.pixels(i, c) = static_cast<uint8_t>(i % 64 * (3 - c) + i / 64 * c);
  }
  return image;
}

io::Image load(const std::string& path) { return io::decode_image(read_file(path)); }

class QuantizeTool : public testing::Test {
 protected:
  QuantizeTool() {
    write_file("ramps.png", io::encode_png(ramps()));
    write_file("icon.png", io::encode_png({4, 1, {4, 4, {9, 9, 9, 0, 255, 0, 16, 255, 1, 2, 3, 0, 7, 7, 7, 0}}}));
  }

  ScratchFolder folder_;
};

TEST_F(QuantizeTool, EveryOptionReachesTheLibrary) {
  const io::Image image = ramps();
  for (const int k : {5, 300}) {
    const QuantizeResult expected = quantize({image.pixels.values.data(), 64, 48}, k,
                                             {.space = ColorSpace::lab, .dither = true, .max_iter = 2, .seed = 7});
    const Outcome outcome = run_tool(
        "quantize ramps.png -o out.png --space lab --dither --max-iter 2 --seed 7 --json -k " + std::to_string(k));
    ASSERT_EQ(outcome.err, "");
    const io::Image out = load("out.png");
    for (int64_t i = 0; i < out.pixels.rows * 3; ++i) {
      ASSERT_EQ(out.pixels(i / 3, i % 3), expected.palette(expected.indices.values[i / 3], i % 3));
    }
    EXPECT_EQ(read_file("out.png").substr(24, 2), k == 5 ? "\x04\x03" : "\x08\x02");
    const Json json = parse_json(outcome.out);
    EXPECT_EQ(std::stod(json.at("/psnr")), expected.psnr);
    EXPECT_EQ(std::stoul(json.at("/input_bytes")), read_file("ramps.png").size());
    EXPECT_EQ(std::stoul(json.at("/output_bytes")), read_file("out.png").size());
  }
}

TEST_F(QuantizeTool, EveryTargetWritesTheSameUprightFileWithItsGamma) {
  using namespace std::string_literals;
  io::Image image = ramps();
  const std::string gamma = io::big_endian(100'000);
  image.appearance.png_chunks = {{"gAMA", gamma}, {"eXIf", "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0"s}};
  write_file("turned.png", io::encode_png(image));
  const std::string command = "quantize turned.png -k 40 --space lab --dither -o - --target ";
  const std::string expected = run_tool(command + "baseline --threads 1").out;
  const io::Image out = io::decode_image(expected);
  EXPECT_EQ(std::pair(out.width, out.height), (std::pair<int64_t, int64_t>(48, 64)));
  EXPECT_EQ(out.appearance.png_chunks, (std::map<std::string, std::string>{{"gAMA", gamma}}));
  for (const TargetInfo& target : targets()) {
    EXPECT_TRUE(!target.available || run_tool(command + target.name).out == expected) << target.name;
  }
}

TEST_F(QuantizeTool, StreamsAndContent) {
  write_file("really-a-jpeg.png", io::encode_jpeg(ramps()));
  const Outcome to_file = run_tool("quantize really-a-jpeg.png -k 16 -o out.png");
  EXPECT_TRUE(to_file.out.starts_with("out.png: 64 x 48, 16 colours, PSNR 2")) << to_file.out << to_file.err;
  const Outcome piped = run_tool("quantize - -k 16 -o -", "cat really-a-jpeg.png |");
  EXPECT_EQ(piped.out, read_file("out.png"));
  EXPECT_TRUE(piped.err.starts_with("standard output: 64 x 48")) << piped.err;
}

TEST_F(QuantizeTool, AJpegIsJudgedAsWritten) {
  const Json json = parse_json(run_tool("quantize ramps.png -k 200 -o out.JPG --json").out);
  EXPECT_EQ(io::detect_image(read_file("out.JPG")), io::ImageFormat::jpeg);
  const std::vector<uint8_t> before = ramps().pixels.values, after = load("out.JPG").pixels.values;
  double error = 0;
  for (size_t i = 0; i < before.size(); ++i) error += std::pow(before[i] - after[i], 2) / (64 * 48 * 3);
  EXPECT_NEAR(std::stod(json.at("/psnr")), 10 * std::log10(255 * 255 / error), 1e-6);
}

TEST_F(QuantizeTool, Palettes) {
  EXPECT_EQ(run_tool("quantize icon.png -k 8 -o out.png --palette - --quiet").out,
            "index,red,green,blue,alpha,hex,pixels,share\n0,0,0,0,0,#000000,3,0.75\n1,255,0,16,255,#ff0010,1,0.25\n");
  run_tool("quantize icon.png -k 8 -o out.png --palette p.json");
  const Json json = parse_json(read_file("p.json"));
  EXPECT_EQ(json.at("/colors/1/hex") + " " + json.at("/colors/1/share"), "#ff0010 0.25");
  run_tool("quantize icon.png -k 8 -o out.png --palette p.png");
  const io::Image swatch = load("p.png");
  EXPECT_EQ(swatch.pixels(swatch.width * 3 / 4 - 1, 3), 0);
  EXPECT_EQ(swatch.pixels(swatch.width * 3 / 4, 2), 16);
}

TEST_F(QuantizeTool, OneBadFileDoesNotStopTheRest) {
  write_file("bad.png", read_file("ramps.png").substr(0, 60));
  write_file("ramps.jpg", io::encode_jpeg(ramps()));
  const Outcome outcome = run_tool("quantize bad.png ramps.png ramps.jpg missing.png icon.png -k 4 -o small --json");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.err,
            "nearkit: bad.png: damaged PNG: the file is cut short\n"
            "nearkit: ramps.jpg: its output small/ramps.png would overwrite that of ramps.png\n"
            "nearkit: missing.png: cannot open: No such file or directory\n"
            "nearkit: 3 of the 5 pictures failed\n");
  EXPECT_EQ(parse_json(outcome.out).at("/files/4/output"), "small/icon.png");
  EXPECT_EQ(load("small/ramps.png").width, 64);
  EXPECT_EQ(load("small/icon.png").width, 4);

  const std::string before = read_file("ramps.png");
  EXPECT_EQ(run_tool("quantize ramps.jpg ramps.png -k 4 -o .").status, 1);
  EXPECT_EQ(read_file("ramps.png"), before);
}

TEST_F(QuantizeTool, FailuresLeaveNothing) {
  const auto failure = [](const std::string& arguments, int status, const std::string& start) {
    return check_failure("quantize " + arguments, status, start);
  };
  EXPECT_EQ(failure("icon.png -k 1 -o out.png", 1, "icon.png: it has both clear and opaque pixels"), "");
  EXPECT_EQ(failure("icon.png -k 2 -o out.jpg --palette p.csv", 1, "icon.png: JPEG cannot hold transparency"), "");
  EXPECT_EQ(failure("ramps.png -k 2 -o out.png --memory 1K", 1, "ramps.png: a picture of 64 x 48 pixels needs"), "");
  EXPECT_EQ(failure("ramps.png -k 2 -o out.png --memory 1M", 1,
                    "ramps.png: quantizing it needs more than the memory limit of 1048576 bytes"),
            "");
  EXPECT_EQ(failure("- -k 2 -o out.png", 1, "standard input: is empty"), "");
  EXPECT_EQ(failure("icon.png -k 0 -o out.png", 2, "-k: "), "");
  EXPECT_EQ(failure("icon.png -k 2 -o out.gif", 2, "out.gif: the name must end in .png, .jpg or .jpeg"), "");
  EXPECT_EQ(failure("icon.png -k 2 -o icon.png", 2, "icon.png: this output would overwrite the input"), "");
  EXPECT_EQ(failure("icon.png -k 2 -o - --json", 2, "--json and the output"), "");
  EXPECT_EQ(failure("icon.png ramps.png -k 2 -o out.png", 2, "-o: several pictures go to a folder"), "");
  EXPECT_EQ(failure("icon.png ramps.png -k 2 -o small --palette p.csv", 2, "--palette takes a single picture"), "");
  EXPECT_EQ(failure("icon.png ramps.png -k 2 -o small --target none", 2, "--target: unknown"), "");
}

TEST_F(QuantizeTool, APhotographComesOutUprightWithItsProfile) {
  const std::string turned = public_data("exif-orientation/Landscape_6.jpg"), photo = public_data("photos/Bryggen.jpg");
  if (turned.empty() || photo.empty()) GTEST_SKIP() << "the photographs are not here";
  ASSERT_EQ(run_tool("quantize '" + turned + "' '" + photo + "' -k 16 -o .").status, 0);
  const io::Image upright = load("Landscape_6.png");
  EXPECT_EQ(std::pair(upright.width, upright.height), (std::pair<int64_t, int64_t>(1800, 1200)));
  const std::string profile = load(photo).appearance.icc_profile;
  EXPECT_FALSE(profile.empty());
  EXPECT_TRUE(load("Bryggen.png").appearance.icc_profile == profile);
}

TEST_F(QuantizeTool, UsesAGivenPalette) {
  for (const std::string name : {"p.csv", "p.json", "p.png"}) {
    ASSERT_EQ(run_tool("quantize ramps.png -k 7 -o fit.png --palette " + name).status, 0);
    const Outcome outcome = run_tool("quantize ramps.png -o out.png --use-palette " + name);
    ASSERT_EQ(outcome.err, "");
    EXPECT_EQ(load("out.png").pixels, load("fit.png").pixels) << name;
  }
  const io::Image image = ramps();
  const Matrix<uint8_t> palette{2, 3, {255, 160, 64, 0, 0, 16}};
  const QuantizeResult expected = apply_palette({image.pixels.values.data(), 64, 48}, palette, {.dither = true});
  for (const char* text : {"#FFA040\n#000010\n", "[\"ffa040\", \"000010\"]", "255,160,64\n0,0,16\n",
                           "Blue,Green,Red\n64,160,255\n16,0,0\n"}) {
    write_file("given", text);
    const Json json = parse_json(run_tool("quantize ramps.png -o out.png --dither --json --use-palette given").out);
    EXPECT_EQ(std::stod(json.at("/psnr")), expected.psnr) << text;
    EXPECT_EQ(std::stol(json.at("/counts/0")), expected.counts[0]) << text;
  }
  for (const auto& [text, cause] : {std::pair{"1,2,300\n", "colour 0 has the level 300"},
                                    {"0,1,2\n9,9,9\n", "starts with 0, 1, 2"},
                                    {"0.5,1,1\n", "colour 0 has the level 0.5"},
                                    {"{\"colors\": [1]}", "is not a palette"},
                                    {"1,2,3,4,5\n", "has 5 columns"}}) {
    write_file("given", text);
    EXPECT_EQ(check_failure("quantize ramps.png -o no.png --use-palette given", 1, std::string("given: ") + cause), "");
  }
  EXPECT_EQ(check_failure("quantize ramps.png -o no.png --use-palette p.csv -k 2", 2, "give either -k or"), "");
  EXPECT_EQ(check_failure("quantize ramps.png -o p.png --use-palette p.png", 2, "p.png: this output would overwrite"),
            "");
}

}  // namespace
}  // namespace nearkit::test
