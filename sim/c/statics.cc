#include "dejanet/sim/c/statics.h"

#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/sim/sim.h"
#include "dejanet/sim/task.h"

// Null without AddressSanitizer.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] void* __asan_region_is_poisoned(void* begin, size_t size);

namespace dejanet::internal {
namespace {

struct Variable {
  std::span<char> memory;
  std::string initial;  // Until it is `apart`, its value as the running task was resumed.
  bool apart = false;

  std::string_view value() const { return {memory.data(), memory.size()}; }
};

// A local symbol follows that of its source file. Of a global one, only the name shows the
// language.
bool IsOfC(const GElf_Sym& symbol, std::string_view name, std::string_view file) {
  if (name.starts_with("__") || name.starts_with("_Z")) return false;
  return GELF_ST_BIND(symbol.st_info) != STB_LOCAL ||
         (file.ends_with(".c") && file != "crtstuff.c");
}

bool IsInPlainData(Elf* elf, const GElf_Sym& symbol) {
  GElf_Shdr header{};
  size_t names = 0;
  if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || elf_getshdrstrndx(elf, &names) != 0 ||
      gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &header) == nullptr) {
    return false;
  }
  const std::string_view section = elf_strptr(elf, names, header.sh_name);
  return section == ".data" || section == ".bss";
}

// Adds their sizes by address. False if the file has no symbol table.
bool ListVariables(const char* path, uintptr_t bias, std::map<uintptr_t, size_t>& variables) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  Elf* elf = elf_begin(descriptor, ELF_C_READ_MMAP, nullptr);
  bool found = false;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_SYMTAB) continue;
    found = true;
    std::string_view file;
    GElf_Sym symbol{};
    Elf_Data* symbols = elf_getdata(section, nullptr);
    for (int i = 0; gelf_getsym(symbols, i, &symbol) != nullptr; ++i) {
      const std::string_view name = elf_strptr(elf, header.sh_link, symbol.st_name);
      if (GELF_ST_TYPE(symbol.st_info) == STT_FILE) file = name;
      if (IsOfC(symbol, name, file) && IsInPlainData(elf, symbol)) {
        variables[bias + symbol.st_value] = symbol.st_size;
      }
    }
  }
  elf_end(elf);
  close(descriptor);
  return found;
}

class Statics {
 public:
  static Statics& Get() {
    static auto& statics = *new Statics();
    return statics;
  }

  void Enter(Node& node) {
    if (owner_ != &node) HandTo(node);
    for (Variable& variable : variables_) {
      if (!variable.apart && variable.initial != variable.value())
        variable.initial = variable.value();
    }
  }

  void Leave(Node& node) {
    for (Variable& variable : variables_) {
      variable.apart = variable.apart || variable.initial != variable.value();
    }
    if (stripped_ && !std::exchange(images_[&node].warned, true)) {
      node.sim().trace().CountNotJudged(
          node.index(),
          "its reboots: the program is stripped, so its static variables cannot be reset");
    }
  }

 private:
  // A node's values, while another's are in place.
  struct Image {
    std::map<size_t, std::string> values;
    bool warned = false;
  };

  // It lies in the node's memory, and so goes with a crash.
  struct Lease {
    explicit Lease(Node& holder) : node(&holder) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { Get().Forget(*node); }

    Node* node;
  };

  Statics() {
    elf_version(EV_CURRENT);
    std::vector<std::pair<std::string, uintptr_t>> files;
    dl_iterate_phdr(
        [](dl_phdr_info* file, size_t /*size*/, void* out) {
          static_cast<decltype(files)*>(out)->emplace_back(file->dlpi_name, file->dlpi_addr);
          return 0;
        },
        &files);
    std::map<uintptr_t, size_t> sizes;
    for (const auto& [path, bias] : files) {
      if (path.empty()) {
        stripped_ = !ListVariables("/proc/self/exe", bias, sizes);
      } else if (!path.starts_with("/lib") && !path.starts_with("/usr/lib")) {
        ListVariables(path.c_str(), bias, sizes);
      }
    }
    for (const auto& [address, size] : sizes) {
      char* begin = reinterpret_cast<char*>(address);
      // A symbol's size takes in the sanitizer's red zone.
      void* end =
          __asan_region_is_poisoned != nullptr ? __asan_region_is_poisoned(begin, size) : nullptr;
      variables_.push_back({{begin, end != nullptr ? static_cast<char*>(end) : begin + size}});
    }
  }

  void HandTo(Node& node) {
    if (images_.try_emplace(&node).second) node.Make<Lease>(node);
    for (size_t i = 0; owner_ != nullptr && i < variables_.size(); ++i) {
      if (variables_[i].apart) images_[owner_].values[i] = variables_[i].value();
    }
    Restore();
    for (const auto& [i, value] : images_[&node].values)
      std::ranges::copy(value, variables_[i].memory.begin());
    owner_ = &node;
  }

  void Restore() {
    for (const Variable& variable : variables_) {
      if (variable.apart) std::ranges::copy(variable.initial, variable.memory.begin());
    }
    owner_ = nullptr;
  }

  void Forget(Node& node) {
    if (owner_ == &node) Restore();
    images_.erase(&node);
    if (!images_.empty()) return;
    for (Variable& variable : variables_) variable.apart = false;
  }

  std::vector<Variable> variables_;
  std::map<const Node*, Image> images_;
  const Node* owner_ = nullptr;  // Whose values are in place.
  bool stripped_ = false;
};

}  // namespace

bool KeepStaticsApart() {
  on_task_switch = [](Task* from, Task* to) {
    // Only dejanet.h gives a task an attachment.
    if (from != nullptr && from->attachment() != nullptr) Statics::Get().Leave(from->node());
    if (to != nullptr) Statics::Get().Enter(to->node());
  };
  return true;
}

}  // namespace dejanet::internal
