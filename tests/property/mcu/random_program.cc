#include "tests/property/mcu/random_program.h"

#include <algorithm>
#include <variant>

#include "dejanet/hw_models/cpu/translator.h"
#include "tests/interop/mcu/random_instructions.h"

namespace dejanet::hw {
namespace {

using Bytes = std::vector<uint8_t>;

constexpr uint32_t kVectors = 32;
constexpr uint32_t kProgramBytes = 700;

void Append(Bytes& bytes, uint64_t value, int size) {
  for (int i = 0; i < size; ++i) bytes.push_back(value >> 8 * i);
}

// A branch or call to somewhere near, even into the middle of an instruction, or a return.
Bytes ThumbBranch(std::mt19937& random) {
  const uint32_t halfwords = random() % 48 - 28;
  const uint32_t condition = random() % 14;
  const uint32_t kind = random() % 8;
  Bytes bytes;
  if (kind < 2) Append(bytes, 0x4280 | random() % 64, 2);                           // CMP
  if (kind == 2) Append(bytes, 0x3800 | (random() & 0x703), 2);                     // SUBS
  if (kind < 5) Append(bytes, 0xD000 | condition << 8 | Bits(halfwords, 7, 0), 2);  // Bcc
  if (kind == 5) Append(bytes, 0xE000 | Bits(halfwords, 10, 0), 2);                 // B
  if (kind == 6) Append(bytes, 0xF800F000 | random() % 32 << 16, 4);                // BL
  if (kind == 7) Append(bytes, 0x4770, 2);                                          // BX LR
  return bytes;
}

Bytes RiscvBranch(std::mt19937& random) {
  const uint32_t offset = 2 * (random() % 48 - 28);
  const uint32_t place = Bits(offset, 12, 12) << 31 | Bits(offset, 10, 5) << 25 |
                         Bits(offset, 4, 1) << 8 | Bits(offset, 11, 11) << 7;
  const uint32_t kind = random() % 8;
  Bytes bytes;
  if (kind < 6) Append(bytes, 0x63 | place | (random() & 0x01FFF000), 4);  // Bcc
  if (kind == 6) Append(bytes, 0xEF | random() % 32 << 21, 4);             // JAL
  if (kind == 7) Append(bytes, 0x8082, 2);                                 // RET
  return bytes;
}

// Whether it would always fault, or go far away.
bool LeavesTheProgram(Isa isa, const Bytes& code) {
  Contents contents = {.regions = {{kData}}};
  contents.Place(0, code);
  const Memory memory(contents);
  std::vector<DecodedOp> ops;
  const auto size = static_cast<uint32_t>(code.size());
  Translator(isa, memory, ops).Translate({0, size}, 0, kLongestTrace);
  return std::ranges::any_of(ops, [&](const DecodedOp& decoded) {
    const auto* flow = std::get_if<Flow>(&decoded.code);
    const auto* branch = std::get_if<BranchOp>(&decoded.code);
    if (branch != nullptr) return branch->test != Test::kGuard;
    if (flow == nullptr || *flow == Flow::kSystem) return false;
    return *flow != Flow::kGoto || decoded.op.imm != size;
  });
}

// The two ways of running must agree even where the architecture leaves the effect open.
void Damage(Bytes& code, std::mt19937& random) {
  uint8_t& byte = code[random() % code.size()];
  // The second names one register twice.
  byte = random() % 2 == 0 ? byte ^ 1 << random() % 8 : byte % 16 * 0x11;
}

Bytes RandomInstructions(Isa isa, std::mt19937& random) {
  if (random() % 8 == 0) return IsArm(isa) ? ThumbBranch(random) : RiscvBranch(random);
  while (true) {
    Bytes code = RandomCase(isa, random).code;
    if (random() % 4 == 0) Damage(code, random);
    if (!LeavesTheProgram(isa, code) || random() % 16 == 0) return code;
  }
}

}  // namespace

Program RandomProgram(Isa isa, std::mt19937& random) {
  Program program = {.contents = {.regions = {{kLowMemory}}}, .handler = kCode + 4 * kVectors};
  // Where few accesses fault, runs get further.
  if (random() % 4 != 0) {
    const auto base = static_cast<uint32_t>(kGap.end());
    program.contents.regions.push_back({{base, 0xE0000000 - base}});
    program.contents.regions.push_back({{0xF0000000, 0x10000000}});
  }

  Bytes code;
  Append(code, kData.size, 4);
  for (uint32_t i = 1; i < kVectors; ++i) Append(code, program.handler | 1, 4);
  // Both count in a register, and return.
  if (IsArm(isa)) Append(code, 0x4770'3401, 4);
  if (!IsArm(isa)) Append(code, 0x30200073'0205, 6);
  while (code.size() < kProgramBytes) {
    program.starts.push_back(kCode + code.size());
    const Bytes more = RandomInstructions(isa, random);
    code.insert(code.end(), more.begin(), more.end());
  }
  program.contents.Place(kCode, code);
  program.contents.Place(kCopiedCode, code);
  program.contents.code = {{kCode, static_cast<uint32_t>(code.size())}};

  Bytes data;
  while (data.size() < kData.size) {
    if (random() % 2 == 0) Append(data, RandomFloatPair(isa, random), 8);
    Append(data, RandomValue(random), 4);
  }
  program.contents.Place(kData.base, std::span(data).first(kData.size));
  return program;
}

}  // namespace dejanet::hw
