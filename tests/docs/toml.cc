#include "tests/docs/toml.h"

#include <optional>

#include "absl/status/statusor.h"
#include "dejanet/hw_models/boards/board_spec.h"
#include "dejanet/os/files.h"
#include "dejanet/scenarios/board_files.h"
#include "dejanet/scenarios/file/read_spec.h"
#include "dejanet/sim/drivers/replay_file.h"
#include "gtest/gtest.h"

namespace dejanet::docs {
namespace {

constexpr char kSvd[] = R"(<device><peripherals><peripheral>
  <name>RCC</name><baseAddress>0x40023800</baseAddress>
  <registers><register><name>CR</name><addressOffset>0</addressOffset></register></registers>
</peripheral></peripherals></device>)";

// For a Cortex-M that starts at address 0: a stack pointer, a reset vector, and an endless loop.
constexpr std::string_view kImage("\x00\x10\x00\x20\x09\x00\x00\x00\xFE\xE7", 10);

scenario::ImageOrError LoadStandInImage(const scenario::FirmwareNames& names) {
  const std::string path = testing::TempDir() + "stand_in.bin";
  if (absl::Status status = WriteWholeFile(path, kImage); !status.ok()) return status;
  return LoadFirmware(path, names.board, names.cpu);
}

absl::Status Load(std::string_view kind, const std::string& page, const std::string& text) {
  if (kind == "replay") return ReadReplayFile(text, page).status();
  if (kind == "board") {
    return hw::ParseBoard(text, page, {}, [](const std::string&) { return kSvd; }).status();
  }
  if (kind != "scenario") return absl::InvalidArgumentError(page + ": unknown kind of TOML");
  const scenario::Loaders stand_ins{
      .config = [](const std::string&) { return mqtt::BrokerSettings(); },
      .firmware = LoadStandInImage,
      .guest = {.locate = [](const std::string&) { return "/bin/sh"; },
                .read = [](const std::string&) { return ""; },
                .substitute = [](const std::string&) { return std::nullopt; }}};
  return scenario::ReadSpec(text, page, stand_ins).status();
}

}  // namespace

void ExpectLoads(std::string_view kind, const std::string& page, int line,
                 const std::string& text) {
  // With the padding, an error names its line of the page.
  EXPECT_EQ(Load(kind, page, std::string(line - 1, '\n') + text), absl::OkStatus());
}

}  // namespace dejanet::docs
