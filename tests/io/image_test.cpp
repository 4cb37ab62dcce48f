#include "io/image/image.h"

#include <gtest/gtest.h>
#include <png.h>
#include <zlib.h>
//
#include <jpeglib.h>

#include <random>

#include "io/image/decoders.h"
#include "io/source.h"
#include "nearkit/error.h"
#include "public_data.h"
#include "test_files.h"

namespace nearkit::test {
namespace {

using namespace std::string_literals;
using Values = std::vector<uint8_t>;
using io::big_endian;

std::string chunk(const std::string& name, const std::string& contents) {
  const std::string body = name + contents;
  return big_endian(contents.size()) + body +
         big_endian(crc32(0, reinterpret_cast<const Bytef*>(body.data()), static_cast<uInt>(body.size())));
}

/// `before` and `after` are chunks around the pixels.
std::string png(uint32_t width, uint32_t height, char color_type, const std::string& lines,
                const std::string& before = "", const std::string& after = "", char depth = 8) {
  uLongf size = compressBound(lines.size());
  std::string stream(size, '\0');
  compress(reinterpret_cast<Bytef*>(stream.data()), &size, reinterpret_cast<const Bytef*>(lines.data()), lines.size());
  return "\x89PNG\r\n\x1a\n" + chunk("IHDR", big_endian(width) + big_endian(height) + depth + color_type + "\0\0\0"s) +
         before + chunk("IDAT", stream.substr(0, size)) + after + chunk("IEND", "");
}

/// By libpng's own simple interface, as RGBA.
Values read_by_libpng(const std::string& file) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  EXPECT_TRUE(png_image_begin_read_from_memory(&image, file.data(), file.size())) << image.message;
  image.format = PNG_FORMAT_RGBA;
  Values values(PNG_IMAGE_SIZE(image));
  EXPECT_TRUE(png_image_finish_read(&image, nullptr, values.data(), 0, nullptr)) << image.message;
  EXPECT_EQ(image.warning_or_error, 0U) << image.message;
  return values;
}

Values as_rgba(const Matrix<uint8_t>& pixels) {
  Values values;
  for (int64_t i = 0; i < pixels.rows; ++i) {
    for (int c = 0; c < 3; ++c) values.push_back(pixels(i, pixels.cols < 3 ? 0 : c));
    values.push_back(pixels.cols % 2 == 0 ? pixels(i, pixels.cols - 1) : 255);
  }
  return values;
}

/// 8 x 8 pixels of one ink, stored as it is given.
std::string cmyk_jpeg(const Values& ink, J_COLOR_SPACE stored, bool adobe) {
  jpeg_compress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  unsigned char* data = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &data, &size);
  jpeg.image_width = jpeg.image_height = 8;
  jpeg.input_components = 4;
  jpeg.in_color_space = JCS_CMYK;
  jpeg_set_defaults(&jpeg);
  jpeg_set_colorspace(&jpeg, stored);
  jpeg_set_quality(&jpeg, 100, TRUE);
  jpeg.write_Adobe_marker = adobe ? TRUE : FALSE;
  jpeg_start_compress(&jpeg, TRUE);
  Values line;
  for (int x = 0; x < 8; ++x) line.insert(line.end(), ink.begin(), ink.end());
  for (JSAMPROW row = line.data(); jpeg.next_scanline < 8;) jpeg_write_scanlines(&jpeg, &row, 1);
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  std::string file(data, data + size);
  std::free(data);
  return file;
}

std::string error_of(const std::string& file, int64_t memory_limit = io::no_limit) {
  try {
    io::decode_image(file, memory_limit);
  } catch (const InvalidInput& error) {
    return error.what();
  }
  return "";
}

io::Image noise(int64_t width, int64_t height, int64_t channels, unsigned levels = 256) {
  std::minstd_rand random;
  io::Image image = io::blank_image(width, height, channels);
  for (uint8_t& value : image.pixels.values) value = static_cast<uint8_t>(random() % levels);
  return image;
}

std::string exif(char orientation) {
  return "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s + orientation + "\0\0"s;
}

/// The header of a display's profile with no tags, and filling that libpng will not find too short once compressed.
std::string profile(const std::string& space) {
  const Values filling = noise(200, 1, 1).pixels.values;
  std::string bytes = big_endian(332) + "none\x02\0\0\0mntr"s + space + "XYZ " + std::string(12, '\0') + "acsp";
  bytes += std::string(28, '\0') + big_endian(0xf6d6) + big_endian(0x10000) + big_endian(0xd32d);
  return bytes + std::string(52, '\0') + raw(filling);
}

TEST(Image, DamagedLinesAndChunksAreRefusedOrChangeNoPixel) {
  constexpr int64_t kWidth = 7, kHeight = 5, kLine = 3 * kWidth + 1, kHeader = 33;
  std::minstd_rand random;
  int refused = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string lines(kLine * kHeight - (trial % 7 == 0 ? random() % 30 : 0), '\0');
    for (char& byte : lines) byte = static_cast<char>(random() % (trial % 5 == 0 ? 6 : 5));
    const std::string sound = png(kWidth, kHeight, 2, lines);
    std::string stream = sound.substr(kHeader + 8, sound.size() - kHeader - 24), file = sound.substr(0, kHeader);
    if (trial % 4 == 0) stream[random() % stream.size()] = static_cast<char>(random());
    const size_t cut = random() % stream.size();
    file += chunk("IDAT", stream.substr(0, cut)) + (trial % 11 == 0 ? chunk("tEXt", "a\0b"s) : "");
    file += chunk("IDAT", stream.substr(cut)) + chunk("IEND", "");
    if (trial % 3 == 0) file[kHeader + random() % (file.size() - kHeader)] = static_cast<char>(random());
    if (error_of(file).empty()) {
      ASSERT_EQ(as_rgba(io::decode_image(file).pixels), read_by_libpng(sound)) << trial;
    } else {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
  EXPECT_LT(refused, 2500);
}

TEST(Image, WrittenPngsReadBack) {
  for (const io::Image& image : {noise(1, 1, 1), noise(700, 400, 2, 1), noise(300, 500, 3), noise(500, 610, 4, 5)}) {
    const std::string file = io::encode_png(image);
    EXPECT_TRUE(read_by_libpng(file) == as_rgba(image.pixels));
  }
  for (const bool across : {false, true}) {
    io::Image stripes = noise(90, 90, 3);
    for (int64_t i = 0; i < 8100; ++i) {
      stripes.pixels(i, 0) = across ? stripes.pixels(i % 90, 0) + i / 90 : stripes.pixels(i / 90 * 90, 0) + i % 90;
      stripes.pixels(i, 1) = stripes.pixels(i, 2) = stripes.pixels(i, 0);
    }
    const std::string file = io::encode_png(stripes);
    EXPECT_TRUE(read_by_libpng(file) == as_rgba(stripes.pixels));
    EXPECT_LT(file.size(), 1000U);
  }
}

TEST(Image, IndexedPngsTakeTheSmallestDepth) {
  for (const auto& [colors, depth] : {std::pair{1, 1}, {2, 1}, {3, 2}, {4, 2}, {5, 4}, {16, 4}, {17, 8}, {256, 8}}) {
    const Matrix<uint8_t> palette = noise(colors, 1, 1 + colors % 4).pixels;
    const Values picks = noise(13, 3, 1, colors).pixels.values, entries = as_rgba(palette);
    const std::string file = io::encode_indexed_png(palette, {3, 13, {picks.begin(), picks.end()}});
    EXPECT_EQ(file.substr(24, 2), (std::string{static_cast<char>(depth), 3}));
    Values expected;
    for (const uint8_t pick : picks) expected.insert(expected.end(), &entries[4 * pick], &entries[4 * pick] + 4);
    EXPECT_EQ(read_by_libpng(file), expected) << colors;
    EXPECT_EQ(as_rgba(io::decode_image(file).pixels), expected) << colors;
  }
}

TEST(Image, EveryOrientationIsUndone) {
  const std::vector<Values> upright{{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1}, {4, 5, 6, 1, 2, 3},
                                    {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3}, {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  for (char orientation = 1; orientation <= 8; ++orientation) {
    const std::string tag = chunk("eXIf", exif(orientation)), lines = "\0\1\2\3\0\4\5\6"s;
    for (const std::string& file : {png(3, 2, 0, lines, tag), png(3, 2, 0, lines, "", tag)}) {
      const io::Image image = io::decode_image(file);
      EXPECT_EQ(image.pixels.values, upright[orientation - 1]) << int{orientation};
      EXPECT_EQ(image.width, orientation < 5 ? 3 : 2);
    }
  }
  EXPECT_EQ(io::exif_orientation("Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0"s), 6);
  EXPECT_EQ(io::exif_orientation(exif(9)), 1);
  for (size_t size = 0; size < 20; ++size) EXPECT_EQ(io::exif_orientation(exif(6).substr(0, size)), 1);
}

TEST(Image, SixteenBitsAreKeptAsData) {
  for (const auto& [color_type, channels] : {std::pair<char, int>{0, 1}, {4, 2}, {2, 3}, {6, 4}}) {
    std::string line(1, '\0');
    std::vector<uint16_t> mirrored;
    for (const uint16_t level : {20, 40'100}) {
      for (int c = 0; c < channels; ++c) line += big_endian(level).substr(2);
      mirrored.insert(mirrored.begin(), channels, level);
    }
    const std::string file = png(2, 1, color_type, line, chunk("eXIf", exif(2)), "", 16);
    io::InputPath path;
    const io::Array array = io::open_source({nullptr, file}, path, {}, io::no_limit)->numbers({}, io::Gaps::refuse, 0);
    EXPECT_EQ(array.view.type(), ElementType::uint16);
    EXPECT_EQ(array.shape, (std::vector<int64_t>{2, channels}));
    EXPECT_EQ(array.storage.view, raw(mirrored));
    EXPECT_EQ(io::decode_image(file).pixels(0, 0), 156);
  }
}

TEST(Image, AScanThatEndsEarlyIsDamagedUnlessPaddingFollows) {
  const std::string file = io::encode_jpeg(noise(64, 64, 3));
  const auto before = [&](size_t at, char filler) {
    return file.substr(0, at) + std::string(40, filler) + file.substr(at);
  };
  for (const std::string& padded : {before(file.size() - 2, 0), before(file.find("\xff\xdb"), 'x')}) {
    EXPECT_EQ(io::decode_image(padded).pixels, io::decode_image(file).pixels);
  }
  EXPECT_NE(error_of(before(file.size() - 2, 'x')).find("extraneous bytes"), std::string::npos);
  int early = 0;
  for (size_t at = 1000; at + 1000 < file.size(); at += 97) {
    const std::string damaged = file.substr(0, at) + std::string(16, '\0') + file.substr(at + 16);
    const std::string error = error_of(damaged);
    early += error.find("extraneous bytes") != std::string::npos;
    EXPECT_TRUE(!error.empty() || io::decode_image(damaged).warnings.empty()) << at;
  }
  EXPECT_GT(early, 0);
}

TEST(Image, ProfilesAndGammaAreKeptWhereTheyApply) {
  io::Image image = io::decode_image(png(1, 1, 2, "\0abc"s, chunk("gAMA", big_endian(100'000))));
  image.appearance.icc_profile = profile("RGB ");
  const std::string indexed = io::encode_indexed_png(image.pixels, {1, 1, {0}}, image.appearance);
  for (const std::string& file : {indexed, io::encode_png(image), io::encode_jpeg(image)}) {
    EXPECT_EQ(io::decode_image(file).appearance.icc_profile, profile("RGB "));
  }
  EXPECT_NE(indexed.find(chunk("gAMA", big_endian(100'000))), std::string::npos);

  io::Image gray = noise(1, 1, 1);
  gray.appearance.icc_profile = profile("GRAY");
  EXPECT_EQ(io::decode_image(io::encode_jpeg(gray)).appearance.icc_profile, profile("GRAY"));
  EXPECT_EQ(io::encode_indexed_png(gray.pixels, {1, 1, {0}}, gray.appearance).find("iCCP"), std::string::npos);
}

TEST(Image, NoInkIsWhite) {
  const auto first_pixel = [](const std::string& file) {
    const io::Image image = io::decode_image(file);
    return Values(&image.pixels(0, 0), &image.pixels(1, 0));
  };
  for (const J_COLOR_SPACE stored : {JCS_CMYK, JCS_YCCK}) {
    EXPECT_EQ(first_pixel(cmyk_jpeg({255, 255, 255, 255}, stored, true)), (Values{255, 255, 255}));
    EXPECT_EQ(first_pixel(cmyk_jpeg({255, 255, 255, 0}, stored, true)), (Values{0, 0, 0}));
  }
  EXPECT_EQ(first_pixel(cmyk_jpeg({0, 255, 255, 255}, JCS_CMYK, true)), (Values{0, 255, 255}));
  EXPECT_EQ(first_pixel(cmyk_jpeg({255, 0, 0, 0}, JCS_CMYK, false)), (Values{0, 255, 255}));
}

TEST(Image, FalseClaimsAndDamageAreRefused) {
  EXPECT_EQ(error_of(png(40'000, 40'000, 0, "")),
            "a picture of 40000 x 40000 pixels is beyond the limit of 1000000000 pixels");
  EXPECT_EQ(error_of(png(20'000, 20'000, 0, "")),
            "the header claims 20000 x 20000 pixels, more than a file of 65 bytes can hold");
  EXPECT_EQ(error_of(png(1, 1, 3, "\0\1"s, chunk("PLTE", "abc"))),
            "damaged PNG: a pixel uses colour 1 of a palette of 1");
  EXPECT_EQ(error_of(png(1, 1, 0, "\5\1"s)), "damaged PNG: bad adaptive filter value");
  EXPECT_EQ(error_of(png(1, 2, 0, "\0\1"s)), "damaged PNG: Not enough image data");
  EXPECT_EQ(error_of(png(1, 1, 0, "\0\1\0\2"s)), "damaged PNG: IDAT: Too much image data");
  EXPECT_EQ(error_of("GIF89a"), "is in the GIF format; only PNG and JPEG are read");
  EXPECT_EQ(error_of("1,2\n3,4\n"), "is not a PNG or JPEG picture");

  const io::Image image = noise(16, 16, 3);
  const std::string jpeg = io::encode_jpeg(image), whole_png = io::encode_png(image);
  std::string boastful = jpeg;
  boastful.replace(jpeg.find("\xff\xc0") + 5, 4, "\x40\0\x40\0"s);
  EXPECT_TRUE(error_of(boastful).starts_with("the header claims 16384 x 16384 pixels"));
  for (const std::string& file : {jpeg, whole_png}) {
    EXPECT_EQ(error_of(file, 700),
              "a picture of 16 x 16 pixels needs more than the 700 bytes that the memory limit leaves");
    for (size_t size = 4; size + 2 < file.size(); ++size) {
      ASSERT_TRUE(error_of(file.substr(0, size)).ends_with("the file is cut short")) << size;
    }
  }
  EXPECT_EQ(io::decode_image(jpeg.substr(0, jpeg.size() - 2)).warnings, std::vector{"its end marker is missing"s});
}

/// Each picture's contents by its path within the folder.
std::map<std::string, std::string> public_pictures(const std::string& name) {
  std::map<std::string, std::string> files;
  const std::string folder = public_data(name);
  if (folder.empty()) return files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const std::string path = entry.path();
    if (path.ends_with(".png") || path.ends_with(".jpg")) files[path.substr(folder.size() + 1)] = read_file(path);
  }
  return files;
}

/// The sums are of pixels that matched Pillow 13's. It truncates 16 bits where they are rounded here, and it misses
/// the transparency of tbbn0g04.
uLong add_pixels(uLong checksum, const std::string& file) {
  const Values values = as_rgba(io::decode_image(file).pixels);
  return crc32(checksum, values.data(), static_cast<uInt>(values.size()));
}

TEST(PublicImages, PngSuite) {
  const auto files = public_pictures("pngsuite");
  if (files.empty()) GTEST_SKIP() << "PngSuite is not here";
  const std::map<std::string, std::string> causes{
      {"xc1", "color type"},    {"xc9", "color type"}, {"xcr", "text mode"}, {"xcs", "IDAT: CRC"},
      {"xd0", "bit depth"},     {"xd3", "bit depth"},  {"xd9", "bit depth"}, {"xhd", "IHDR: CRC"},
      {"xdt", "no pixel data"}, {"xlf", "text mode"},  {"xs1", "signature"}, {"xs2", "signature"},
      {"xs4", "signature"},     {"xs7", "signature"}};
  uLong checksum = 0;
  for (const auto& [name, file] : files) {
    if (name[0] == 'x') {
      EXPECT_NE(error_of(file).find(causes.at(name.substr(0, 3))), std::string::npos) << name << ": " << error_of(file);
    } else {
      checksum = add_pixels(checksum, file);
    }
  }
  EXPECT_EQ(files.size(), 175U);
  EXPECT_EQ(checksum, 3766121533U);
}

TEST(PublicImages, JpegSuite) {
  const auto files = public_pictures("jpegsuite");
  if (files.empty()) GTEST_SKIP() << "jpegsuite is not here";
  uLong checksum = 0;
  for (const auto& [name, file] : files) {
    const auto has = [&path = name](const char* part) { return path.find(part) != std::string::npos; };
    const std::string refusal = has("x12_") ? "12-bit" : has("dnl") ? "DNL" : has("lossless") ? "lossless" : "";
    if (refusal.empty()) {
      checksum = add_pixels(checksum, file);
    } else {
      EXPECT_NE(error_of(file).find(refusal), std::string::npos) << name << ": " << error_of(file);
    }
  }
  EXPECT_EQ(checksum, 71316591U);
}

TEST(PublicImages, PhotographsComeUpright) {
  const auto files = public_pictures("exif-orientation");
  if (files.empty()) GTEST_SKIP() << "the EXIF examples are not here";
  const io::Image upright = io::decode_image(files.at("Landscape_1.jpg"));
  for (const auto& [name, file] : files) {
    const io::Image image = io::decode_image(file);
    ASSERT_EQ(std::pair(image.width, image.height), (std::pair<int64_t, int64_t>(1800, 1200))) << name;
    // Each has its own number painted on it.
    int alike = 0;
    for (int64_t i = 0; i < 2000; ++i) alike += std::abs(image.pixels(i * 1079, 1) - upright.pixels(i * 1079, 1)) < 16;
    EXPECT_GT(alike, 1900) << name;
  }
}

TEST(Image, AJpegKeepsItsResolution) {
  io::Image image = io::blank_image(8, 8, 3);
  const std::string plain = io::encode_jpeg(image);
  EXPECT_FALSE(io::decode_image(plain).appearance.png_chunks.contains("pHYs"));

  const std::string resolution = big_endian(11811) + big_endian(5906) + '\1';  // 300 by 150 dpi.
  image.appearance.png_chunks["pHYs"] = resolution;
  const std::string file = io::encode_jpeg(image);
  EXPECT_EQ(file.substr(13, 5), "\1\x01\x2c\0\x96"s);
  EXPECT_EQ(io::decode_image(file).appearance.png_chunks.at("pHYs"), resolution);

  // A camera gives it in EXIF alone, as two fractions after the directory.
  const auto entry = [](const std::string& tag, uint32_t at) { return tag + "\0\5"s + big_endian(1) + big_endian(at); };
  const std::string fields = "Exif\0\0MM\0*"s + big_endian(8) + "\0\2"s + entry("\x01\x1a", 38) +
                             entry("\x01\x1b", 46) + big_endian(0) + big_endian(600) + big_endian(2) + big_endian(150) +
                             big_endian(1);
  const std::string marker = "\xff\xe1" + big_endian(fields.size() + 2).substr(2) + fields;
  EXPECT_EQ(io::decode_image(plain.substr(0, 2) + marker + plain.substr(2)).appearance.png_chunks.at("pHYs"),
            resolution);
}

}  // namespace
}  // namespace nearkit::test
