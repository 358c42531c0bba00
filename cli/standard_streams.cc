#include "dejanet/cli/standard_streams.h"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <streambuf>

namespace dejanet::cli {
namespace {

int output_error = 0;

// Writes to stdout a line at a time, and keeps the cause of a failure, which a stream forgets.
class CheckedOutput final : public std::streambuf {
 private:
  std::streamsize xsputn(const char* bytes, std::streamsize size) override {
    if (size == 0) return 0;  // `bytes` may then be null.
    const auto count = static_cast<size_t>(size);
    const bool written = Check(std::fwrite(bytes, 1, count, stdout) == count) &&
                         (std::memchr(bytes, '\n', count) == nullptr || sync() == 0);
    return written ? size : 0;
  }
  int_type overflow(int_type character) override {
    const char byte = traits_type::to_char_type(character);
    return xsputn(&byte, 1) == 1 ? character : traits_type::eof();
  }
  int sync() override { return Check(std::fflush(stdout) == 0) ? 0 : -1; }

  static bool Check(bool succeeded) {
    if (!succeeded) output_error = errno;
    return succeeded;
  }
};

}  // namespace

void WatchStandardStreams() {
  // Never destroyed, since std::cout is flushed after the last destructor.
  static auto* const output = new CheckedOutput;
  std::cout.rdbuf(output);
  // A handler and not SIG_IGN, which the programs that dejanet starts would inherit.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, [](int) {});
}

Exit FinishStandardStreams(Exit exit) {
  if (!std::cout.flush()) {
    std::cerr << "cannot write standard output: "
              << (output_error == EBADF ? "it is closed" : std::strerror(output_error)) << "\n";
  }
  return std::cout && std::cerr ? exit : Exit::kBadInput;
}

}  // namespace dejanet::cli
