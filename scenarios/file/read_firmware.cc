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

const Value* ReadExpectations(const Value& value, FirmwareSpec& firmware) {
  Table table(value);
  if (const Value* prints = table.Get("prints")) {
    Table pulse(*prints);
    if (const Value* v = pulse.Require("text")) firmware.prints = v->AsString();
    if (const Value* v = pulse.Require("every")) {
      firmware.prints_every = v->AsDuration(std::chrono::milliseconds(100));
    }
    pulse.Finish();
  }
  const Value* receiver = table.Get("exactly_once_at");
  table.Finish();
  return receiver;
}

}  // namespace

const Value* ReadFirmware(const Value& firmware, Table& table, const FirmwareLoader& load,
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
  if (const Value* v = table.Get("promise")) settings.promise = ReadPromise(*v);
  if (const Value* v = table.Get("handle_faults")) settings.handle_faults = v->AsBool();
  if (const Value* v = table.Get("settle")) settings.settle = v->AsDuration({}, kDay);
  const Value* expect = table.Get("expect");
  return expect != nullptr ? ReadExpectations(*expect, spec) : nullptr;
}

}  // namespace dejanet::scenario
