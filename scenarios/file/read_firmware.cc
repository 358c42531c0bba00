#include "dejanet/scenarios/file/read_firmware.h"

#include <chrono>

#include "dejanet/scenarios/file/read_parts.h"

namespace dejanet::scenario {
namespace {

ClientSettings ReadPromise(const Value& value) {
  Table table(value);
  ClientSettings settings;
  if (const Value* v = table.Get("backoff")) settings.backoff = ReadBackoff(*v);
  if (const Value* v = table.Get("max_inflight_messages")) {
    settings.max_inflight_messages = v->AsNumber(0, UINT16_MAX);
  }
  if (const Value* v = table.Get("persistence")) settings.persistence = v->AsBool();
  table.Finish();
  return settings;
}

void ReadNetwork(Table& table, const hw::Image* image, FirmwareSettings& settings) {
  const Value* adapter = table.Get("adapter");
  const Value* promise = table.Get("promise");
  const std::vector<const Value*> ports = table.GetList("listens");
  if (image == nullptr) return;
  if (adapter != nullptr) settings.adapter = image->board().ReadAdapter(*adapter);
  const bool sends_frames = hw::SendsFrames(settings.adapter.value_or(image->board().adapter));
  if (promise != nullptr && sends_frames) {
    promise->Fail("it needs the modem: the wire does not show when an IP stack begins to connect");
  } else if (promise != nullptr) {
    settings.promise = ReadPromise(*promise);
  }
  for (const Value* port : ports) {
    settings.listens.push_back(port->AsNumber(1, UINT16_MAX));
    if (!sends_frames) port->Fail(R"(it needs adapter = "ethernet" or "slip")");
  }
}

}  // namespace

void ReadFirmware(const Value& firmware, Table& table, const FirmwareLoader& load,
                  GroupSpec& group) {
  FirmwareSpec& spec = group.firmware.emplace();
  FirmwareSettings& settings = spec.settings;
  settings = {
      .label = firmware.AsString(), .host = group.settings.host, .port = group.settings.port};
  const Value* board = table.Require("board");
  const Value* cpu = table.Get("cpu");
  std::vector<std::string> beside;
  for (const Value* file : table.GetList("beside")) beside.push_back(file->AsString());
  if (board != nullptr) {
    const ImageOrError image =
        load({settings.label, board->AsString(), cpu != nullptr ? cpu->AsString() : "", beside});
    if (image.ok()) spec.image = *image;
    if (!image.ok()) firmware.Fail(std::string(image.status().message()));
  }
  ReadNetwork(table, spec.image.get(), settings);
  if (const Value* v = table.Get("handle_faults")) settings.handle_faults = v->AsBool();
  if (const Value* v = table.Get("settle")) settings.settle = v->AsDuration({}, kDay);
}

void ReadFirmwareExpectations(Table& expect, FirmwareSpec& firmware) {
  const Value* prints = expect.Get("prints");
  if (prints == nullptr) return;
  Table pulse(*prints);
  if (const Value* v = pulse.Require("text")) firmware.prints = v->AsString();
  if (const Value* v = pulse.Require("every")) {
    firmware.prints_every = v->AsDuration(std::chrono::milliseconds(100));
  }
  pulse.Finish();
}

}  // namespace dejanet::scenario
