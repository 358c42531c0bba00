#include "dejanet/sim/guest/kernel/made_up.h"

#include <utility>

#include "dejanet/sim/guest/kernel/clock.h"
#include "dejanet/sim/guest/kernel/identity.h"
#include "dejanet/sim/guest/kernel/paths.h"
#include "dejanet/sim/guest/kernel/processes.h"
#include "dejanet/sim/guest/shim/link.h"

namespace dejanet::shim {
namespace {

using Text = std::pair<std::string_view, std::string_view>;

constexpr std::string_view kMounts = "/dev/root / ext4 rw 0 0\n";
constexpr Text kFixed[] = {
    {"/etc/resolv.conf", "nameserver 127.0.0.53\noptions attempts:1\n"},
    {"/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"},
    {"/etc/host.conf", "multi on\n"},
    {"/etc/gai.conf", ""},
    {"/etc/passwd", "root:x:0:0::/root:/bin/sh\nguest:x:1000:1000::/guest:/bin/sh\n"},
    {"/etc/group", "root:x:0:\nguest:x:1000:\n"},
    {"/etc/timezone", "Etc/UTC\n"},
    {"/etc/mtab", kMounts},
    {"/proc/mounts", kMounts},
    {"/proc/cpuinfo", "processor\t: 0\n\n"},
    {"/proc/loadavg", "0.00 0.00 0.00 1/1 1\n"},
    {"/proc/stat", "cpu  0 0 0 0 0 0 0 0 0 0\ncpu0 0 0 0 0 0 0 0 0 0 0\nbtime 0\n"},
    {"/proc/sys/net/core/somaxconn", "4096\n"},
    {"/sys/devices/system/cpu/online", "0\n"},
    {"/sys/devices/system/cpu/possible", "0\n"},
};
// A process always seems to use 16 MiB, since what it truly uses depends on the host.
constexpr Text kOfProcess[] = {
    {"/mounts", kMounts},
    {"/mountinfo", "1 1 8:1 / / rw - ext4 /dev/root rw\n"},
    {"/statm", "16384 4096 0 0 0 4096 0\n"},
    {"/status",
     "State:\tR (running)\nPPid:\t1\nTracerPid:\t0\nVmSize:\t65536 kB\nVmRSS:\t16384 kB\n"},
};

std::string Dotted(uint32_t address) {
  std::string text;
  for (int shift = 24; shift >= 0; shift -= 8)
    text += std::to_string(address >> shift & 0xff) + (shift > 0 ? "." : "");
  return text;
}

std::string RandomUuid() {
  std::string text(36, '\0');
  FillRandom(text);
  for (char& digit : text) digit = "0123456789abcdef"[digit & 15];
  text[8] = text[13] = text[18] = text[23] = '-';
  return text + "\n";
}

std::string ProcessStatistics() {
  std::string text = std::to_string(self->process->id) + " (guest) R";
  for (int field = 4; field <= 52; ++field) text += field == 24 ? " 4096" : " 0";
  return text + "\n";
}

// A tracer asks about its parent.
std::optional<std::string_view> WithinProc(std::string_view path, const Process*& process) {
  process = self->process;
  if (const auto rest = WithinOwnProc(path)) return rest;
  for (const Process* each : AllProcesses()) {
    const std::string start = "/proc/" + std::to_string(each->id) + "/";
    if (path.starts_with(start)) return process = each, path.substr(start.size() - 1);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> MadeUpText(std::string_view path) {
  if (!path.starts_with("/etc/") && !path.starts_with("/proc/") && !path.starts_with("/sys/"))
    return std::nullopt;
  for (const auto& [name, text] : kFixed) {
    if (path == name) return std::string(text);
  }
  const std::string host = Header().host_name;
  if (path == "/etc/hostname" || path == "/proc/sys/kernel/hostname") return host + "\n";
  if (path == "/etc/hosts")
    return "127.0.0.1 localhost\n" + Dotted(Header().address) + " " + host + "\n";
  if (path == "/proc/uptime") return std::to_string(Now() / kSecond) + ".00 0.00\n";
  if (path == "/proc/sys/kernel/random/uuid") return RandomUuid();
  if (path == "/proc/meminfo") {
    const std::string half = std::to_string(kMemorySize >> 11) + " kB\n";
    return "MemTotal: " + std::to_string(kMemorySize >> 10) + " kB\nMemFree: " + half +
           "MemAvailable: " + half;
  }
  const Process* process = nullptr;
  std::string_view rest = WithinProc(path, process).value_or("");
  if (rest.starts_with("/task/")) rest.remove_prefix(rest.rfind('/'));
  for (const auto& [name, text] : kOfProcess) {
    if (rest == name) return std::string(text);
  }
  return rest == "/stat" ? std::optional(ProcessStatistics()) : std::nullopt;
}

std::optional<std::vector<std::string>> MadeUpListing(std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  const Process* process = self->process;
  const std::string_view rest = path == "/dev/fd" ? "/fd" : WithinProc(path, process).value_or("");
  if ((rest != "/task" && rest != "/fd") || process->ended) return std::nullopt;
  std::vector<std::string> names;
  for (const Thread* thread : AllThreads()) {
    if (rest == "/task" && thread->process == process) names.push_back(std::to_string(thread->id));
  }
  for (int i = 0; rest == "/fd" && i < process->descriptors->size(); ++i) {
    if (process->descriptors->Find(i) != nullptr) names.push_back(std::to_string(i));
  }
  return names;
}

}  // namespace dejanet::shim
