#include "dejanet/hw_models/boards/svd.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace dejanet::hw {
namespace {

constexpr size_t kDeepest = 32;
constexpr uint64_t kMostElements = 1 << 18;  // Once arrays are spelled out.
constexpr char kSpace[] = " \t\r\n";

struct Element {
  std::string_view tag;
  std::string_view derived_from;
  std::string_view text;
  size_t offset = 0;  // In the file.
  std::vector<Element> children;
};

struct Mistake {
  size_t offset;
  std::string cause;
};

std::string_view Trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string_view DerivedFrom(std::string_view tag) {
  const size_t open = tag.find_first_of("\"'", tag.find("derivedFrom"));
  if (open == std::string_view::npos) return {};
  return tag.substr(open + 1, tag.find(tag[open], open + 1) - open - 1);
}

// As much of XML as SVD uses. The root's children are the document's elements.
std::optional<Mistake> ParseXml(std::string_view text, Element& root) {
  std::vector<Element*> open = {&root};
  for (size_t done = 0, start = 0; (start = text.find('<', done)) != std::string_view::npos;) {
    const std::string_view rest = text.substr(start);
    const std::string_view ending = rest.starts_with("<!--")  ? "-->"
                                    : rest.starts_with("<![") ? "]]>"
                                                              : ">";
    const size_t length = rest.find(ending);
    if (length == std::string_view::npos) return Mistake{start, "a tag has no end"};
    if (open.back()->text.empty()) open.back()->text = Trimmed(text.substr(done, start - done));
    done = start + length + ending.size();
    const std::string_view tag = rest.substr(1, length - 1);
    if (tag.starts_with('!') || tag.starts_with('?')) continue;
    if (tag.starts_with('/')) {
      if (open.size() == 1 || open.back()->tag != Trimmed(tag.substr(1))) {
        return Mistake{start, "this tag closes no open one"};
      }
      open.pop_back();
      continue;
    }
    if (open.size() > kDeepest) return Mistake{start, "tags are nested too deep"};
    open.back()->children.push_back({.tag = tag.substr(0, tag.find_first_of(" \t\r\n/")),
                                     .derived_from = DerivedFrom(tag),
                                     .offset = start});
    if (!tag.ends_with('/')) open.push_back(&open.back()->children.back());
  }
  if (open.size() > 1) return Mistake{open.back()->offset, "this tag is never closed"};
  return std::nullopt;
}

const Element* ChildOf(const Element& element, std::string_view tag) {
  const auto found = std::ranges::find(element.children, tag, &Element::tag);
  return found == element.children.end() ? nullptr : &*found;
}

class SvdReader {
 public:
  void ReadDevice(const Element& root) {
    const Element* device = ChildOf(root, "device");
    const Element* peripherals = device == nullptr ? nullptr : ChildOf(*device, "peripherals");
    if (peripherals == nullptr) return Fail(root, "it has no <device> with <peripherals>");
    Scope scope;
    Inherit({device}, scope);
    ReadList(*peripherals, scope);
  }

  std::map<uint32_t, StubRegister> registers;
  std::optional<Mistake> mistake;

 private:
  // An element, followed by those that it derives from.
  using Lineage = std::vector<const Element*>;

  // What an element hands down to those within it.
  struct Scope {
    std::string name;
    uint64_t address = 0;
    uint64_t bits = 32;
    uint64_t reset = 0;
    bool is_read_only = false;
  };

  void Fail(const Element& where, std::string cause) {
    if (!mistake) mistake = {where.offset, std::move(cause)};
  }

  static const Element* Find(const Lineage& lineage, std::string_view tag) {
    for (const Element* element : lineage) {
      if (const Element* child = ChildOf(*element, tag)) return child;
    }
    return nullptr;
  }

  static std::string Text(const Lineage& lineage, std::string_view tag) {
    const Element* element = Find(lineage, tag);
    return element == nullptr ? "" : std::string(element->text);
  }

  uint64_t Number(const Lineage& lineage, std::string_view tag, uint64_t usual) {
    const Element* element = Find(lineage, tag);
    if (element == nullptr) return usual;
    std::string_view text = element->text;
    const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
    const int base = is_hex ? 16 : text.starts_with('#') ? 2 : 10;
    text.remove_prefix(is_hex ? 2 : base == 2);
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
    if (error != std::errc() || end != text.end()) {
      Fail(*element, absl::StrCat("<", std::string(tag), "> is not a number"));
    }
    return number;
  }

  Lineage LineageOf(const Element& element, const Element& list) {
    Lineage lineage = {&element};
    while (!lineage.back()->derived_from.empty()) {
      const std::string_view wanted = lineage.back()->derived_from;
      const auto base = std::ranges::find_if(
          list.children, [&](const Element& other) { return Text({&other}, "name") == wanted; });
      if (base == list.children.end() || lineage.size() > kDeepest) {
        Fail(element, "derivedFrom must name another element of the same list");
        break;
      }
      lineage.push_back(&*base);
    }
    return lineage;
  }

  void Inherit(const Lineage& lineage, Scope& scope) {
    scope.address += Number(lineage, "baseAddress", 0) + Number(lineage, "addressOffset", 0);
    scope.bits = Number(lineage, "size", scope.bits);
    scope.reset = Number(lineage, "resetValue", scope.reset);
    if (const Element* access = Find(lineage, "access")) {
      scope.is_read_only = access->text == "read-only";
    }
  }

  // "A,B,C", "3-6", or nothing for 0 and up.
  static std::string IndexName(const std::string& indices, uint64_t i) {
    const std::vector<std::string> names = absl::StrSplit(indices, ',');
    if (names.size() > 1 && i < names.size()) return std::string(Trimmed(names[i]));
    uint64_t first = 0;
    std::from_chars(indices.data(), indices.data() + indices.size(), first);
    return absl::StrCat(first + i);
  }

  void ReadList(const Element& list, const Scope& outer) {
    for (const Element& element : list.children) {
      if (element.tag != "peripheral" && element.tag != "cluster" && element.tag != "register") {
        continue;
      }
      const Lineage lineage = LineageOf(element, list);
      const uint64_t count = Number(lineage, "dim", 1);
      for (uint64_t i = 0; i < count && !mistake; ++i) {
        if (++elements_ > kMostElements) return Fail(element, "it has too many registers");
        Scope scope = outer;
        Inherit(lineage, scope);
        scope.address += i * Number(lineage, "dimIncrement", 0);
        absl::StrAppend(&scope.name, outer.name.empty() ? "" : ".",
                        absl::StrReplaceAll(Text(lineage, "name"),
                                            {{"%s", IndexName(Text(lineage, "dimIndex"), i)}}));
        ReadOne(lineage, scope);
      }
    }
  }

  void ReadOne(const Lineage& lineage, const Scope& scope) {
    if (lineage[0]->tag == "register") return AddRegister(*lineage[0], scope);
    for (const Element* element : lineage) {
      const Element* list = element->tag == "cluster" ? element : ChildOf(*element, "registers");
      if (list != nullptr) ReadList(*list, scope);
    }
  }

  // Of two that share a byte, the first counts.
  void AddRegister(const Element& element, const Scope& scope) {
    if (scope.bits > 64 || scope.address > UINT32_MAX - 8) {
      return Fail(element, "the register is over 64 bits wide, or past the last address");
    }
    for (uint32_t i = 0; 8 * i < scope.bits; ++i) {
      const uint32_t address = scope.address + i;
      const uint32_t mask = 0xFFU << 8 * (address % 4);
      const uint32_t reset = (scope.reset >> 8 * i & 0xFF) << 8 * (address % 4);
      uint32_t& taken = taken_[address & ~3U];
      if ((taken & mask) != 0) continue;
      taken |= mask;
      StubRegister& stub = registers.try_emplace(address & ~3U, scope.name).first->second;
      stub.reset |= reset;
      if (!scope.is_read_only) continue;
      stub.ones |= reset;
      stub.zeros |= mask & ~reset;
    }
  }

  std::map<uint32_t, uint32_t> taken_;  // The bits of each word that a register has.
  uint64_t elements_ = 0;
};

}  // namespace

absl::StatusOr<std::map<uint32_t, StubRegister>> ParseSvd(std::string_view text,
                                                          const std::string& name) {
  Element root;
  SvdReader reader;
  reader.mistake = ParseXml(text, root);
  if (!reader.mistake) reader.ReadDevice(root);
  if (!reader.mistake) return std::move(reader.registers);
  const auto line = 1 + std::ranges::count(text.substr(0, reader.mistake->offset), '\n');
  return absl::InvalidArgumentError(absl::StrCat(name, ":", line, ": ", reader.mistake->cause));
}

}  // namespace dejanet::hw
