// Usage: sanitized_probe none|overflow|leak
// A service with two threads and at most one bug, for AddressSanitizer to find.

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <memory>
#include <string_view>
#include <thread>

namespace {

constexpr size_t kSize = 24;

// Only this thread's stack leads to its block.
void Hold() {
  const auto block = std::make_unique<char[]>(kSize + 1);
  for (;;) pause();
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const std::string_view bug = arguments[1];
  std::signal(SIGTERM, [](int) {});
  std::puts("started");
  std::thread(Hold).detach();
  std::thread([&] {
    auto block = std::make_unique<char[]>(kSize);
    if (read(open("/dev/urandom", O_RDONLY), block.get(), kSize + (bug == "overflow" ? 1 : 0)) < 0)
      return;
    if (bug == "leak") *block.release() = 0;
  }).join();
  pause();
}
