#include "dejanet/sim/guest/shim/link.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>
#include <utility>

#include "dejanet/sim/guest/shim/signals.h"
#include "dejanet/sim/guest/shim/sockets.h"

namespace dejanet::shim {

using guest::Mailbox;
using guest::Request;

Mailbox* mailbox = nullptr;

namespace {

bool original = true;
int open_files = 0;

void AwaitTurn(int pipe) {
  char byte = 0;
  Word count = 0;
  while ((count = Kernel(SYS_read, pipe, &byte, 1)) == -EINTR) {
  }
  if (count != 1) Kernel(SYS_exit_group, 1);
  FollowSimulator();
}

void PassTurn() { Kernel(SYS_write, guest::kFromGuestDescriptor, "", 1); }

void TakeNews() {
  Mailbox::Header& header = mailbox->header;
  const uint32_t count = std::exchange(header.changed_count, 0);
  for (uint32_t i = 0; i < count; ++i) OnSocketChanged(mailbox->changed[i]);
  for (uint64_t& signals = header.signals; signals != 0; signals &= signals - 1) {
    RaiseInProcess(std::countr_zero(signals) + 1);
  }
}

void Append(Op op, uint16_t socket, int64_t value, std::string_view bytes) {
  const Request request{op, socket, static_cast<uint32_t>(bytes.size()), value};
  char* place = mailbox->requests + mailbox->header.used;
  std::memcpy(place, &request, sizeof(request));
  std::ranges::copy(bytes, place + sizeof(request));
  mailbox->header.used += request.footprint();
}

std::string_view FirstPiece(std::string_view bytes) {
  return {bytes.data(), std::min(bytes.size(), Mailbox::kLargestRequest)};
}

}  // namespace

void OpenLink() {
  const Word address = Kernel(SYS_mmap, nullptr, sizeof(Mailbox), PROT_READ | PROT_WRITE,
                              MAP_SHARED, guest::kMailboxDescriptor, 0);
  if (address < 0) Kernel(SYS_exit_group, 1);
  mailbox = Argument{address};
  mailbox->header.started = true;
}

void FollowSimulator() {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local int cpu = -1;
  if (std::exchange(cpu, mailbox->header.cpu) == mailbox->header.cpu) return;
  cpu_set_t one{};
  CPU_SET(cpu, &one);
  Kernel(SYS_sched_setaffinity, 0, sizeof(one), &one);
}

void CountOpenFiles(int change) { open_files += change; }

void LeaveOriginal() {
  if (!std::exchange(original, false) || !mailbox->header.keep_original || open_files > 0) return;
  // Not fork(), whose handlers would let the program notice. The simulator is each copy's parent.
  while (const Word copy = Kernel(SYS_clone, CLONE_PARENT | SIGCHLD)) {
    if (copy < 0) Kernel(SYS_exit_group, 1);
    mailbox->header.copy = static_cast<int32_t>(copy);
    PassTurn();
    AwaitTurn(guest::kToOriginalDescriptor);
  }
  Kernel(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  AwaitTurn(guest::kToGuestDescriptor);
}

void Post(Op op, uint16_t socket, int64_t value, std::string_view bytes) {
  LeaveOriginal();
  do {
    const std::string_view piece = FirstPiece(bytes);
    Append(op, socket, value, piece);
    bytes.remove_prefix(piece.size());
    if (mailbox->header.used > 2 * Mailbox::kLargestRequest) Ask(Op::kRefresh);
  } while (!bytes.empty());
}

Word Ask(Op op, uint16_t socket, int64_t value, std::string_view bytes) {
  LeaveOriginal();
  Append(op, socket, value, FirstPiece(bytes));
  PassTurn();
  AwaitTurn(guest::kToGuestDescriptor);
  TakeNews();
  return mailbox->header.answer;
}

void Idle(int64_t deadline) {
  LeaveOriginal();
  Mailbox::Header& header = mailbox->header;
  header.fault = 0;  // It carries on, so it has left the handler, by longjmp() perhaps.
  // What has been posted belongs to the present moment.
  if (header.used == 0 && deadline < header.horizon) {
    header.now = deadline;
  } else {
    Ask(Op::kWait, 0, deadline);
  }
}

void GiveUp(std::string_view words) {
  for (;;) Ask(Op::kGiveUp, 0, 0, words);
}

void GiveUpOnCall(std::string_view call, Word detail) {
  std::array<char, 256> text{};
  char* end = text.data();
  const auto add = [&](std::string_view words) { end = std::ranges::copy(words, end).out; };
  add("used ");
  add(call);
  add(" ");
  end = std::to_chars(end, text.data() + text.size(), detail).ptr;
  add(", which is not simulated");
  GiveUp({text.data(), end});
}

}  // namespace dejanet::shim
