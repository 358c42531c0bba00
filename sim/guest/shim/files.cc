#include "dejanet/sim/guest/shim/files.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string_view>

#include "dejanet/sim/guest/shim/descriptors.h"
#include "dejanet/sim/guest/shim/link.h"
#include "dejanet/sim/name.h"

namespace dejanet::shim {
namespace {

class Output final : public Description {
 public:
  explicit Output(uint16_t stream) : stream_(stream) {}

  uint32_t Events() const override { return POLLOUT; }
  Word Write(std::string_view bytes) override {
    Post(Op::kPrint, stream_, 0, bytes);
    return static_cast<Word>(bytes.size());
  }

 private:
  uint16_t stream_;
};

class RandomDevice final : public Description {
 public:
  Word Read(std::span<char> out, bool /*peek*/) override { return FillRandom(out); }
};

std::optional<uint64_t> entropy;

}  // namespace

void OpenStandardStreams() {
  for (const uint16_t stream : {STDOUT_FILENO, STDERR_FILENO}) {
    InstallAt(stream, std::make_shared<Output>(stream));
  }
}

Word OpenFile(int folder, const char* path, int flags, int mode) {
  if (path == nullptr) return -EFAULT;
  const std::string_view name = path;
  if (name == "/dev/urandom" || name == "/dev/random") {
    return Install(std::make_shared<RandomDevice>(), flags);
  }
  if (name == "/dev/stdout" || name == "/dev/stderr") {
    return Install(std::make_shared<Output>(name == "/dev/stdout" ? 1 : 2), flags);
  }
  if ((flags & (O_WRONLY | O_RDWR | O_CREAT)) != 0) LeaveOriginal();
  const Word descriptor = Kernel(SYS_openat, folder, path, flags, mode);
  if (descriptor >= 0) CountOpenFiles(1);
  return descriptor;
}

Word GetWorkingFolder(char* out, size_t size) {
  std::array<char, PATH_MAX> own{};
  std::array<char, PATH_MAX> present{};
  Kernel(SYS_readlink, +guest::kFolderPath, own.data(), own.size() - 1);
  if (const Word result = Kernel(SYS_getcwd, present.data(), present.size()); result < 0)
    return result;
  std::string_view start;
  std::string_view rest = present.data();
  if (const std::string_view folder = own.data(); rest.starts_with(folder)) {
    start = guest::kFolderPath;
    rest.remove_prefix(folder.size());
  }
  const size_t length = start.size() + rest.size() + 1;
  if (length > size) return -ERANGE;
  *std::ranges::copy(rest, std::ranges::copy(start, out).out).out = '\0';
  return static_cast<Word>(length);
}

Word FillRandom(std::span<char> out) {
  if (!entropy) entropy = Ask(Op::kDrawEntropy);
  for (char& byte : out) byte = static_cast<char>(Mix(++*entropy, 1) >> 32);
  return static_cast<Word>(out.size());
}

}  // namespace dejanet::shim
