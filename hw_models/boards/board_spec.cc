#include "dejanet/hw_models/boards/board_spec.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "dejanet/hw_models/boards/svd.h"
#include "dejanet/os/toml_reader.h"

namespace dejanet::embedded {

extern const char kMps2An385[];
extern const char kMps2An386[];
extern const char kMps2An500[];
extern const char kMps2An505[];
extern const char kNucleoF429zi[];
extern const char kRiscv32Virt[];

}  // namespace dejanet::embedded

namespace dejanet::hw {
namespace {

using config::Table;
using config::Value;
using config::Words;

constexpr size_t kMostPeripherals = 60;
constexpr size_t kMostMemories = 32;
constexpr size_t kMostMirrors = 8;
constexpr uint32_t kLargestRange = 1U << 31;
constexpr Range kArmSystemSpace = {0xE0000000, 0x100000};

Words CpuNames() {
  Words names;
  for (const CpuModel& model : kCpuModels) names.emplace_back(model.name);
  return names;
}

class BoardReader {
 public:
  BoardReader(BoardSpec& spec, std::span<const PeripheralKind* const> more_kinds)
      : spec_(&spec), kinds_(more_kinds.begin(), more_kinds.end()) {
    kinds_.insert(kinds_.end(), std::begin(kBuiltInKinds), std::end(kBuiltInKinds));
  }

  void Read(const Value& root, const FileReader& read_file) {
    Table table(root);
    if (const Value* value = table.Get("summary")) spec_->summary = value->AsString();
    if (const Value* value = table.Require("cpu")) {
      spec_->isa = static_cast<Isa>(value->AsOneOf(CpuNames()));
    }
    if (const Value* value = table.Require("clock_hz")) {
      spec_->clock_hz = value->AsNumber(1000, 1'000'000'000);
    }
    if (const Value* value = table.Get("vector_table")) {
      spec_->vector_table = value->AsNumber(0, UINT32_MAX);
    }
    if (IsArm(spec_->isa)) ReadArmOptions(table);
    if (const Value* list = table.Require("memory")) {
      for (const Value* value : AtMost(*list, kMostMemories)) ReadMemory(*value);
    }
    if (const Value* list = table.Get("peripherals")) {
      for (const Value* value : AtMost(*list, kMostPeripherals)) ReadPeripheral(*value);
    }
    ReadNetwork(table);
    for (const Value* value : table.GetList("not_modelled")) ReadGap(*value);
    if (const Value* value = table.Get("svd")) ReadSvd(*value, read_file);
    for (const Value* value : table.GetList("registers")) ReadRegister(*value);
    table.Finish();
  }

 private:
  static std::vector<const Value*> AtMost(const Value& list, size_t most) {
    std::vector<const Value*> values = list.AsList();
    if (values.size() <= most) return values;
    list.Fail(absl::StrCat("there are more than the limit of ", most));
    return {};
  }

  void ReadArmOptions(Table& table) {
    taken_.push_back(kArmSystemSpace);
    ArmOptions& arm = spec_->arm;
    if (const Value* value = table.Get("priority_bits")) {
      arm.priority_bits = static_cast<int>(value->AsNumber(2, 8));
    }
    if (const Value* value = table.Get("mpu_regions")) {
      arm.mpu_regions = value->AsNumber(0, 16);
      if (arm.mpu_regions % 4 != 0) value->Fail("an MPU has 0, 4, 8, 12 or 16 regions");
    }
    if (const Value* value = table.Get("secure")) arm.secure = value->AsBool();
    if (const Value* value = table.Get("systick_divider")) {
      arm.systick_divider = value->AsNumber(1, 1024);
    }
  }

  void ReadMemory(const Value& entry) {
    Table table(entry);
    Region region;
    if (const Value* value = table.Require("kind")) {
      region.kind = static_cast<MemoryKind>(value->AsOneOf({"ram", "rom"}));
    }
    region.range = ReadRange(table, table.Require("size"), kPageSize);
    const Value* mirrors = table.Get("mirrors");
    table.Finish();
    Claim(entry, region.range, kPageSize);
    AddRegion(region, mirrors);
  }

  void AddRegion(Region region, const Value* mirrors) {
    spec_->regions.push_back(region);
    if (mirrors == nullptr) return;
    region.mirror_of = region.range.base;
    for (const Value* base : AtMost(*mirrors, kMostMirrors)) {
      region.range.base = base->AsNumber(0, UINT32_MAX);
      Claim(*base, region.range, kPageSize);
      spec_->regions.push_back(region);
    }
  }

  void ReadNetwork(Table& board) {
    if (const Value* value = board.Get("adapter")) {
      spec_->adapter = spec_->ReadAdapter(*value);
    } else if (spec_->CanHave(AdapterKind::kModem)) {
      spec_->adapter = AdapterKind::kModem;
    } else if (spec_->CanHave(AdapterKind::kEthernet)) {
      spec_->adapter = AdapterKind::kEthernet;
    }
    if (const Value* entry = board.Get("slip")) {
      Table table(*entry);
      ReadWiring(table, spec_->slip);
      table.Finish();
    }
    if (const Value* entry = board.Get("modem")) {
      Table table(*entry);
      ReadWiring(table, spec_->modem);
      if (const Value* v = table.Get("shares_reset")) spec_->modem_shares_reset = v->AsBool();
      table.Finish();
    }
  }

  static void ReadWiring(Table& table, Uart::Peer& peer) {
    if (const Value* value = table.Get("baud")) peer.baud = value->AsNumber(80, 5'000'000);
    if (const Value* value = table.Get("flow_control")) peer.flow_control = value->AsBool();
  }

  // It covers only what nothing else answers for, so it may overlap anything.
  void ReadGap(const Value& entry) {
    Table table(entry);
    spec_->stubs.not_modelled.push_back(ReadRange(table, table.Require("size"), 4));
    table.Finish();
  }

  void ReadSvd(const Value& value, const FileReader& read_file) {
    if (read_file == nullptr) return value.Fail("this description cannot name other files");
    const absl::StatusOr<std::string> text = read_file(value.AsString());
    if (!text.ok()) return value.Fail(std::string(text.status().message()));
    auto registers = ParseSvd(*text, value.AsString());
    if (!registers.ok()) return value.Fail(std::string(registers.status().message()));
    spec_->stubs.registers = *std::move(registers);
  }

  // It changes what an SVD file says of the same address.
  void ReadRegister(const Value& entry) {
    Table table(entry);
    const auto word = [](const Value* value) -> uint32_t { return value->AsNumber(0, UINT32_MAX); };
    const Value* address = table.Require("address");
    const Range range = {address == nullptr ? 0 : word(address), 4};
    StubRegister& stub = spec_->stubs.registers[range.base];
    stub.ones = stub.zeros = 0;
    if (const Value* value = table.Get("name")) stub.name = value->AsString();
    if (const Value* value = table.Get("reset")) stub.reset = word(value);
    if (const Value* value = table.Get("ones")) stub.ones = word(value);
    if (const Value* value = table.Get("zeros")) stub.zeros = word(value);
    if ((stub.ones & stub.zeros) != 0) entry.Fail("a bit is in both ones and zeros");
    if (const Value* value = table.Get("value")) {
      if ((stub.ones | stub.zeros) != 0) value->Fail("a fixed value takes no ones or zeros");
      stub.ones = word(value);
      stub.zeros = ~stub.ones;
    }
    if (const Value* value = table.Get("console")) stub.is_console = value->AsBool();
    table.Finish();
    // It may lie in a range that reads as zero.
    std::erase_if(taken_, [&](Range taken) {
      return std::ranges::count(spec_->stubs.zero_ranges, taken) != 0;
    });
    Claim(entry, range, 4);
  }

  void ReadPeripheral(const Value& entry) {
    Table table(entry);
    Words names;
    for (const PeripheralKind* kind : kinds_) names.emplace_back(kind->name);
    const Value* name = table.Get("kind");
    if (name == nullptr) return entry.Fail("the key \"kind\" is missing");
    const PeripheralKind& kind = *kinds_[name->AsOneOf(names)];
    PeripheralSpec spec = {.kind = &kind, .clock_hz = spec_->clock_hz};
    spec.range = ReadRange(table, table.Get("size"), kind.size);
    if (const Value* list = table.Get("interrupts")) {
      for (const Value* line : AtMost(*list, kind.outputs)) spec.lines.push_back(ReadLine(*line));
    }
    for (const Setting& setting : kind.settings) {
      const Value* value = table.Get(std::string(setting.name));
      spec.settings[setting.name] =
          value == nullptr ? setting.usual : value->AsSize(setting.least, setting.most);
    }
    const Value* mirrors = kind.is_flash ? table.Get("mirrors") : nullptr;
    table.Finish();
    Claim(entry, spec.range, kind.is_flash ? kPageSize : 4);
    CheckLoops(entry, spec);
    if (&kind == &kReadsZero) return spec_->stubs.zero_ranges.push_back(spec.range);
    if (kind.is_flash) AddRegion({spec.range, MemoryKind::kFlash}, mirrors);
    spec_->peripherals.push_back(std::move(spec));
  }

  static Range ReadRange(Table& table, const Value* size, uint32_t usual_size) {
    Range range = {
        0, size == nullptr ? usual_size : static_cast<uint32_t>(size->AsSize(4, kLargestRange))};
    if (const Value* base = table.Require("base")) range.base = base->AsNumber(0, UINT32_MAX);
    return range;
  }

  uint16_t ReadLine(const Value& value) const {
    if (value.type() != Value::Type::kString) return value.AsNumber(0, kExternalLines - 1);
    if (IsArm(spec_->isa)) return kNmiLine + value.AsOneOf({"nmi"});
    return kMachineSoftwareLine + value.AsOneOf({"software", "timer", "external"});
  }

  static void CheckLoops(const Value& entry, const PeripheralSpec& spec) {
    if (spec.kind == &kBitBand && spec.range.base % (256 << 20) != kBitBand.size) {
      entry.Fail("a bit-band lies 32MB above its bits, as at 0x22000000 or 0x42000000");
    }
    if (spec.kind == &kPlic && !spec.lines.empty() && spec.lines[0] < kExternalLines) {
      entry.Fail("a PLIC's interrupt goes to the CPU: write interrupts = \"external\"");
    }
  }

  void Claim(const Value& entry, Range range, uint32_t alignment) {
    if (range.base % alignment != 0 || range.size % alignment != 0) {
      entry.Fail(absl::StrCat("base and size must be multiples of ", alignment));
    }
    if (range.end() > uint64_t{1} << 32) entry.Fail("it runs past the last address");
    for (const Range other : taken_) {
      if (!other.Overlaps(range)) continue;
      entry.Fail(absl::StrCat("it overlaps what lies from 0x", absl::Hex(other.base), " to 0x",
                              absl::Hex(other.end() - 1)));
    }
    taken_.push_back(range);
  }

  BoardSpec* spec_;
  std::vector<const PeripheralKind*> kinds_;
  std::vector<Range> taken_;
};

}  // namespace

absl::Status BoardSpec::SetCpu(const std::string& cpu) {
  const auto found = std::ranges::find(kCpuModels, cpu, &CpuModel::name);
  if (found == std::end(kCpuModels)) {
    return absl::InvalidArgumentError("unknown CPU " + Quote(cpu) +
                                      config::Suggest(cpu, CpuNames()));
  }
  const auto wanted = static_cast<Isa>(found - kCpuModels);
  if (IsArm(wanted) != IsArm(isa)) {
    return absl::InvalidArgumentError(absl::StrCat(name, " is ", IsArm(isa) ? "an Arm" : "a RISC-V",
                                                   " board, and cannot have a ", cpu));
  }
  isa = wanted;
  return absl::OkStatus();
}

bool BoardSpec::CanHave(AdapterKind kind) const {
  const auto count = [&](bool PeripheralKind::* trait) {
    return std::ranges::count_if(peripherals, [&](const auto& each) { return each.kind->*trait; });
  };
  if (kind == AdapterKind::kEthernet) return count(&PeripheralKind::is_ethernet) > 0;
  return kind == AdapterKind::kNone || count(&PeripheralKind::is_uart) > 1;
}

AdapterKind BoardSpec::ReadAdapter(const Value& value) const {
  const auto kind = static_cast<AdapterKind>(value.AsOneOf({"modem", "slip", "ethernet", "none"}));
  if (CanHave(kind)) return kind;
  value.Fail(kind == AdapterKind::kEthernet ? "the board has no Ethernet controller"
                                            : "the board has no second UART");
  return AdapterKind::kNone;
}

absl::StatusOr<BoardSpec> ParseBoard(const std::string& text, const std::string& name,
                                     std::span<const PeripheralKind* const> more_kinds,
                                     const FileReader& read_file) {
  config::Document document(text, name);
  BoardSpec spec = {.name = name};
  BoardReader(spec, more_kinds).Read(document.root(), read_file);
  if (!document.status().ok()) return document.status();
  return spec;
}

std::span<const BoardText> BuiltInBoards() {
  static const BoardText kBoards[] = {
      {"mps2-an385", embedded::kMps2An385},       {"mps2-an386", embedded::kMps2An386},
      {"mps2-an500", embedded::kMps2An500},       {"mps2-an505", embedded::kMps2An505},
      {"nucleo-f429zi", embedded::kNucleoF429zi}, {"riscv32-virt", embedded::kRiscv32Virt}};
  return kBoards;
}

absl::StatusOr<BoardSpec> BuiltInBoard(const std::string& name) {
  Words names;
  for (const BoardText& board : BuiltInBoards()) {
    if (board.name == name) return ParseBoard(std::string(board.toml), name);
    names.emplace_back(board.name);
  }
  return absl::NotFoundError("unknown board " + Quote(name) + config::Suggest(name, names));
}

}  // namespace dejanet::hw
