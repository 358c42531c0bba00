#include "dejanet/sim/guest/launcher.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <list>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "dejanet/core/base/check.h"
#include "dejanet/os/temp_folder.h"
#include "dejanet/sim/guest/executable.h"
#include "dejanet/sim/guest/shared_cpu.h"

namespace dejanet::embedded {
extern const unsigned char kShim[];
extern const size_t kShimSize;
}  // namespace dejanet::embedded

namespace dejanet::guest {
namespace {

// What this process keeps between runs.
class LauncherPool {
 public:
  // A fork of the process gets one of its own.
  static LauncherPool& Get() {
    if (current_ == nullptr) {
      std::atexit(Close);
      std::at_quick_exit(Close);
    }
    if (current_ == nullptr || current_->owner_ != getpid()) {
      Close();
      current_ = new LauncherPool;
    }
    return *current_;
  }

  ~LauncherPool() {
    launchers.clear();
    close(shim);
    close(null);
  }

  absl::StatusOr<std::filesystem::path> NewFolder() {
    if (!root.status().ok()) return root.status();
    std::filesystem::path folder = root.path() / std::to_string(++folders);
    if (mkdir(folder.c_str(), S_IRWXU) != 0) return absl::ErrnoToStatus(errno, "has no folder");
    return folder;
  }

  TempFolder root{"dejanet-guests"};
  int folders = 0;
  std::list<Launcher> launchers;
  const int shim = memfd_create("dejanet-shim", MFD_CLOEXEC);
  const int null = open("/dev/null", O_RDWR | O_CLOEXEC);

 private:
  LauncherPool() {
    DEJANET_CHECK(
        std::cmp_equal(write(shim, embedded::kShim, embedded::kShimSize), embedded::kShimSize));
  }

  static void Close() { delete std::exchange(current_, nullptr); }

  static inline LauncherPool* current_ = nullptr;
  const pid_t owner_ = getpid();
};

constinit SharedCpu shared_cpu;

std::vector<std::string> EnvironmentOf(const Program& program) {
  std::map<std::string, std::string> variables = program.environment;
  // None of them replaces the program's own. With these, the host's settings do not count.
  variables.insert({{"HOME", kFolderPath},
                    {"TMPDIR", kFolderPath},
                    {"TZ", "UTC0"},
                    {"OPENSSL_CONF", "/dev/null"}});
  std::string& preloaded = variables["LD_PRELOAD"];
  preloaded = kShimPath + (preloaded.empty() ? "" : " " + preloaded);
  std::vector<std::string> environment;
  environment.reserve(variables.size());
  for (const auto& [name, value] : variables) environment.push_back(name + "=" + value);
  return environment;
}

absl::Status MakeRoomFor(size_t launchers) {
  constexpr rlim_t kDescriptorsEach = 11;
  constexpr rlim_t kOtherDescriptors = 256;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlim_t needed =
      std::max<rlim_t>(launchers * kDescriptorsEach + kOtherDescriptors, kNullDescriptor + 1);
  files.rlim_cur = std::max(files.rlim_cur, needed);
  if (setrlimit(RLIMIT_NOFILE, &files) == 0) return absl::OkStatus();
  return absl::ResourceExhaustedError("cannot run: it needs a limit of " + std::to_string(needed) +
                                      " open files, and `ulimit -Hn` is " +
                                      std::to_string(files.rlim_max));
}

void Ring(int pipe) { DEJANET_CHECK(write(pipe, "", 1) == 1); }

}  // namespace

void Launcher::Release::operator()(Launcher* launcher) const {
  shared_cpu.LetGo();
  launcher->Kill();
  launcher->taken_ = false;
  if (!launcher->spoiled_) return;
  LauncherPool::Get().launchers.remove_if([&](const Launcher& each) { return &each == launcher; });
}

absl::StatusOr<Launcher::Lease> Launcher::Take(std::string_view name, const Program& program) {
  if (embedded::kShimSize == 0) return absl::UnimplementedError("cannot run: guests need x86-64");
  LauncherPool& pool = LauncherPool::Get();
  auto launcher = std::ranges::find_if(
      pool.launchers, [&](const Launcher& each) { return !each.taken_ && each.name_ == name; });
  if (launcher == pool.launchers.end()) {
    if (absl::Status room = MakeRoomFor(pool.launchers.size() + 1); !room.ok()) return room;
    absl::StatusOr<std::filesystem::path> folder = pool.NewFolder();
    if (!folder.ok()) return folder.status();
    launcher = pool.launchers.emplace(launcher, name, *std::move(folder), pool.root.lifeline());
  }
  launcher->taken_ = true;
  Lease lease(&*launcher);
  if (absl::Status status = lease->ResetFolder(program); !status.ok()) return status;
  return lease;
}

Launcher::Launcher(std::string_view name, std::filesystem::path folder, int lifeline)
    : name_(name),
      folder_(std::move(folder)),
      lifeline_(lifeline),
      open_folder_(open(folder_.c_str(), O_PATH | O_CLOEXEC)),
      complaints_(memfd_create("dejanet-complaints", MFD_CLOEXEC)),
      mailbox_file_(memfd_create("dejanet-mailbox", MFD_CLOEXEC)),
      mailbox_(static_cast<Mailbox*>(
          mmap(nullptr, sizeof(Mailbox), PROT_READ | PROT_WRITE, MAP_SHARED, mailbox_file_, 0))) {
  DEJANET_CHECK(mailbox_ != MAP_FAILED && ftruncate(mailbox_file_, sizeof(Mailbox)) == 0);
  for (Pipe* pipe : {&to_guest_, &from_guest_, &to_original_})
    DEJANET_CHECK(pipe2(pipe->data(), O_CLOEXEC) == 0);
}

Launcher::~Launcher() {
  process_.reset();
  original_.reset();
  munmap(mailbox_, sizeof(Mailbox));
  for (const int file : {open_folder_, complaints_, mailbox_file_}) close(file);
  for (const Pipe& pipe : {to_guest_, from_guest_, to_original_})
    std::ranges::for_each(pipe, close);
}

absl::Status Launcher::ResetFolder(const Program& program) {
  started_ = false;
  if (program != program_) {
    program_ = program;
    first_start_.reset();
  }
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, error)) {
    if (!error) std::filesystem::remove_all(entry, error);
  }
  if (error) return absl::ErrnoToStatus(error.value(), "left a folder that cannot be emptied");
  return WriteFiles(program, folder_);
}

absl::StatusOr<bool> Launcher::Start(const Circumstances& circumstances) {
  Mailbox::Header& header = mailbox_->header;
  header = {.address = circumstances.address,
            .process_id = circumstances.process_id,
            .now = circumstances.now,
            .horizon = circumstances.now,
            .wall_offset = circumstances.wall_offset,
            .cpu = shared_cpu.Hold()};
  name_.copy(header.host_name, sizeof(header.host_name) - 1);
  // After a crash the folder may hold anything.
  if (std::exchange(started_, true)) return Load();
  if (std::exchange(first_start_, circumstances) != circumstances) {
    original_.reset();
    return Load();
  }
  if (original_ == nullptr) {
    header.keep_original = true;
    absl::StatusOr<bool> alive = Load();
    if (!alive.ok() || header.copy == 0) return alive;
    original_ = std::move(process_);
    return ResumeCopy();
  }
  Ring(to_original_[1]);
  if (const absl::StatusOr<bool> alive = Await(*original_); !alive.value_or(false)) {
    spoiled_ = true;
    return absl::UnavailableError("cannot be started: the system would not copy its process");
  }
  return ResumeCopy();
}

absl::StatusOr<bool> Launcher::ResumeCopy() {
  process_ = std::make_unique<Process>(mailbox_->header.copy);
  return Resume();
}

absl::StatusOr<bool> Launcher::Load() {
  const absl::StatusOr<std::string> path =
      FindExecutable(program_.command.empty() ? "" : program_.command.front());
  if (!path.ok()) return absl::NotFoundError("cannot run: " + std::string(path.status().message()));
  const LauncherPool& pool = LauncherPool::Get();
  DEJANET_CHECK(ftruncate(complaints_, 0) == 0 && lseek(complaints_, 0, SEEK_SET) == 0);
  const absl::StatusOr<pid_t> id = Spawn({*path,
                                          program_.command,
                                          EnvironmentOf(program_),
                                          {open_folder_, pool.shim, mailbox_file_, to_guest_[0],
                                           from_guest_[1], to_original_[0], lifeline_, pool.null},
                                          complaints_});
  if (!id.ok()) return id.status();
  process_ = std::make_unique<Process>(*id);
  absl::StatusOr<bool> alive = Await(*process_);
  if (mailbox_->header.started) return alive;
  std::string text(1024, '\0');
  text.resize(std::max<ssize_t>(pread(complaints_, text.data(), text.size(), 0), 0));
  absl::StripTrailingAsciiWhitespace(&text);
  return absl::FailedPreconditionError("did not load the shim" + (text.empty() ? "" : ": " + text));
}

absl::StatusOr<bool> Launcher::Resume() {
  mailbox_->header.cpu = shared_cpu.Hold();
  Ring(to_guest_[1]);
  return Await(*process_);
}

absl::StatusOr<bool> Launcher::Await(Process& process) {
  absl::StatusOr<bool> alive = process.AwaitByte(from_guest_[0]);
  int unread = 0;
  if (!alive.ok() || (!*alive && (ioctl(to_guest_[0], FIONREAD, &unread) != 0 || unread > 0)))
    spoiled_ = true;
  return alive;
}

}  // namespace dejanet::guest
