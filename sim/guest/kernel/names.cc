#include "dejanet/sim/guest/kernel/names.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <string>
#include <string_view>

#include "dejanet/sim/guest/kernel/clock.h"
#include "dejanet/sim/guest/kernel/files.h"
#include "dejanet/sim/guest/kernel/folder.h"
#include "dejanet/sim/guest/kernel/made_up.h"
#include "dejanet/sim/guest/kernel/paths.h"
#include "dejanet/sim/guest/kernel/processes.h"
#include "dejanet/sim/guest/kernel/unix.h"
#include "dejanet/sim/guest/shim/link.h"
#include "dejanet/sim/guest/shim/model.h"

namespace dejanet::shim {
namespace {

using Change = FileChange::Kind;
using Facts = struct stat;

bool IsDevice(std::string_view path) {
  return path == "/dev/stdin" || path == "/dev/stdout" || path == "/dev/stderr";
}

mode_t TypeOf(const Description& description) {
  if (description.kind() == Description::Kind::kPipe) return S_IFIFO;
  return description.kind() == Description::Kind::kSocket ? S_IFSOCK : S_IFCHR;
}

// Zero for a real file.
mode_t MadeUpType(int folder, std::string_view path) {
  if (path.empty())
    return Find(folder) == nullptr || IsReal(Find(folder)) ? 0 : TypeOf(*Find(folder));
  if (IsDevice(path)) return S_IFCHR;
  if (IsSocketName(path) && !IsInFolder(WholePath(folder, path))) return S_IFSOCK;
  if (MadeUpListing(path)) return S_IFDIR;
  return MadeUpText(path) ? S_IFREG : 0;
}

// All that the real user owns is the guest's, and only the time of a change is virtual.
Word Look(int folder, std::string_view path, int flags, Facts& facts) {
  if (folder == AT_FDCWD && path.empty() && (flags & AT_EMPTY_PATH) != 0) path = ".";
  if (const mode_t type = MadeUpType(folder, path)) {
    facts = {.st_ino = 1,
             .st_nlink = 1,
             .st_mode = type | DEFFILEMODE,
             .st_uid = kUser,
             .st_gid = kUser,
             .st_blksize = 4096};
    return 0;
  }
  if (const Word problem = Real(SYS_newfstatat, folder, RealPath(path).c_str(), &facts, flags))
    return problem;
  if (facts.st_uid == Real(SYS_geteuid)) facts.st_uid = facts.st_gid = kUser;
  facts.st_atim = facts.st_ctim = facts.st_mtim;
  facts.st_blksize = 4096;
  return 0;
}

Word LookFurther(int folder, const char* path, int flags, struct statx& out) {
  Facts facts{};
  const int known = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH;
  if (const Word problem = Look(folder, path != nullptr ? path : "", flags & known, facts))
    return problem;
  const auto high = [](dev_t device) { return static_cast<uint32_t>(device >> 8 & 0xfff); };
  const auto low = [](dev_t device) {
    return static_cast<uint32_t>((device & 0xff) | (device >> 12 & 0xfff00));
  };
  const statx_timestamp time{facts.st_mtim.tv_sec, static_cast<uint32_t>(facts.st_mtim.tv_nsec)};
  out = {.stx_mask = STATX_BASIC_STATS,
         .stx_blksize = 4096,
         .stx_nlink = static_cast<uint32_t>(facts.st_nlink),
         .stx_uid = facts.st_uid,
         .stx_gid = facts.st_gid,
         .stx_mode = static_cast<uint16_t>(facts.st_mode),
         .stx_ino = facts.st_ino,
         .stx_size = static_cast<uint64_t>(facts.st_size),
         .stx_blocks = static_cast<uint64_t>(facts.st_blocks),
         .stx_atime = time,
         .stx_btime = time,
         .stx_ctime = time,
         .stx_mtime = time,
         .stx_rdev_major = high(facts.st_rdev),
         .stx_rdev_minor = low(facts.st_rdev),
         .stx_dev_major = high(facts.st_dev),
         .stx_dev_minor = low(facts.st_dev)};
  return 0;
}

// Every disk seems to have 2 TiB, half of it free.
Word LookAtDisk(int folder, std::string_view path, struct statfs& out) {
  constexpr int kExt4 = 0xef53;
  constexpr uint64_t kBlocks = 1 << 29;
  Facts facts{};
  if (const Word problem = Look(folder, path, AT_EMPTY_PATH, facts)) return problem;
  out = {.f_type = kExt4,
         .f_bsize = 4096,
         .f_blocks = kBlocks,
         .f_bfree = kBlocks / 2,
         .f_bavail = kBlocks / 2,
         .f_files = kBlocks,
         .f_ffree = kBlocks / 2,
         .f_namelen = NAME_MAX,
         .f_frsize = 4096};
  return 0;
}

Word Access(int folder, std::string_view path, int mode) {
  return MadeUpType(folder, path) != 0 ? 0
                                       : Real(SYS_faccessat, folder, RealPath(path).c_str(), mode);
}

Word ReadLink(int folder, std::string_view path, char* out, size_t room) {
  const auto give = [&](const std::string& target) {
    return static_cast<Word>(target.copy(out, room));
  };
  if (WithinOwnProc(path) == "/exe") return give(self->process->executable);
  if (path == "/proc/self") return give(std::to_string(self->process->id));
  if (MadeUpType(folder, path) != 0) return -EINVAL;
  std::array<char, PATH_MAX> target;  // NOLINT(*-member-init)
  const Word size =
      Real(SYS_readlinkat, folder, RealPath(path).c_str(), target.data(), target.size());
  return size < 0 ? size : give(GuestPath({target.data(), static_cast<size_t>(size)}));
}

Word GetWorkingFolder(char* out, size_t room) {
  std::array<char, PATH_MAX> real{};
  if (const Word result = Real(SYS_getcwd, real.data(), real.size()); result < 0) return result;
  const std::string path = GuestPath(real.data()) + '\0';
  return path.size() > room ? -ERANGE : static_cast<Word>(path.copy(out, room));
}

// Makes a call whose first two arguments are a folder and a path.
Word ChangeAt(Word number, int folder, std::string_view path, Word third, Word fourth = 0) {
  LeaveOriginal();
  if (MadeUpType(folder, path) == S_IFSOCK) return 0;
  return Real(number, folder, RealPath(path).c_str(), third, fourth);
}

Word MakeFolder(int folder, std::string_view path, int mode) {
  const Word result = ChangeAt(SYS_mkdirat, folder, path, mode);
  if (result == 0) ReportName(Change::kNewFolder, WholePath(folder, path));
  return result;
}

Word Remove(int folder, std::string_view path, int flags) {
  const Word result = ChangeAt(SYS_unlinkat, folder, path, flags);
  RemoveSocketName(path);
  if (result == 0) ReportName(Change::kRemove, WholePath(folder, path));
  return result;
}

Word Move(Change change, int folder, std::string_view path, int to_folder, std::string_view to,
          int flags) {
  if (change == Change::kRename && (flags & ~RENAME_NOREPLACE) != 0) return -EINVAL;
  LeaveOriginal();
  const Word result = Real(change == Change::kRename ? SYS_renameat2 : SYS_linkat, folder,
                           RealPath(path).c_str(), to_folder, RealPath(to).c_str(), flags);
  if (result == 0) ReportName(change, WholePath(folder, path), WholePath(to_folder, to));
  return result;
}

Word MakeSymlink(std::string_view target, int folder, std::string_view path) {
  LeaveOriginal();
  const std::string real_target = RealPath(target);
  const Word result = Real(SYS_symlinkat, real_target.c_str(), folder, RealPath(path).c_str());
  if (result == 0) ReportName(Change::kNewSymlink, WholePath(folder, path), real_target);
  return result;
}

Word Truncate(const char* path, Word size) {
  const Word descriptor = OpenFile(AT_FDCWD, path, O_WRONLY, 0);
  if (descriptor < 0) return descriptor;
  const Word result = ServeFiles(Call(SYS_ftruncate, descriptor, size)).value_or(0);
  self->process->descriptors->Close(static_cast<int>(descriptor));
  return result;
}

Word SetTimes(int folder, const char* path, const timespec* given, int flags) {
  std::array<timespec, 2> times{};
  for (size_t i = 0; i < times.size(); ++i) {
    times[i] = given == nullptr || given[i].tv_nsec == UTIME_NOW ? TimespecOf(WallNow()) : given[i];
  }
  if (path != nullptr) return ChangeAt(SYS_utimensat, folder, path, ToWord(times.data()), flags);
  LeaveOriginal();
  return Real(SYS_utimensat, folder, nullptr, times.data(), flags);
}

// The older calls are the newer ones, from the working folder.
Call Modernized(const Call& call) {
  const auto& [a, b, c, d, e, f] = call.arguments;
  switch (call.number) {
    case SYS_stat:
      return Call(SYS_newfstatat, AT_FDCWD, a.word, b.word, 0);
    case SYS_lstat:
      return Call(SYS_newfstatat, AT_FDCWD, a.word, b.word, AT_SYMLINK_NOFOLLOW);
    case SYS_fstat:
      return Call(SYS_newfstatat, a.word, +"", b.word, AT_EMPTY_PATH);
    case SYS_access:
      return Call(SYS_faccessat, AT_FDCWD, a.word, b.word);
    case SYS_readlink:
      return Call(SYS_readlinkat, AT_FDCWD, a.word, b.word, c.word);
    case SYS_mkdir:
      return Call(SYS_mkdirat, AT_FDCWD, a.word, b.word);
    case SYS_mknod:
      return Call(SYS_mknodat, AT_FDCWD, a.word, b.word, c.word);
    case SYS_unlink:
      return Call(SYS_unlinkat, AT_FDCWD, a.word, 0);
    case SYS_rmdir:
      return Call(SYS_unlinkat, AT_FDCWD, a.word, AT_REMOVEDIR);
    case SYS_rename:
      return Call(SYS_renameat2, AT_FDCWD, a.word, AT_FDCWD, b.word, 0);
    case SYS_renameat:
      return Call(SYS_renameat2, a.word, b.word, c.word, d.word, 0);
    case SYS_link:
      return Call(SYS_linkat, AT_FDCWD, a.word, AT_FDCWD, b.word, 0);
    case SYS_symlink:
      return Call(SYS_symlinkat, a.word, AT_FDCWD, b.word);
    case SYS_chmod:
      return Call(SYS_fchmodat, AT_FDCWD, a.word, b.word);
    case SYS_chown:
    case SYS_lchown:
      return Call(SYS_fchownat, AT_FDCWD, a.word);
    default:
      return call;
  }
}

}  // namespace

Answer ServeNames(const Call& call) {
  const Call modern = Modernized(call);
  const auto& [a, b, c, d, e, f] = modern.arguments;
  const auto text = [](const char* path) { return std::string_view(path); };
  switch (modern.number) {
    case SYS_newfstatat:
      return Look(a, text(b), d, *static_cast<Facts*>(c));
    case SYS_statx:
      return LookFurther(a, b, c, *static_cast<struct statx*>(e));
    case SYS_statfs:
      return LookAtDisk(AT_FDCWD, text(a), *static_cast<struct statfs*>(b));
    case SYS_fstatfs:
      return LookAtDisk(a, "", *static_cast<struct statfs*>(b));
    case SYS_faccessat:
    case SYS_faccessat2:
      return Access(a, text(b), c);
    case SYS_fchownat:  // Its owner stays the same.
      return Access(a, text(b), F_OK);
    case SYS_readlinkat:
      return ReadLink(a, text(b), c, d);
    case SYS_getcwd:
      return GetWorkingFolder(a, b);
    case SYS_chdir:
      LeaveOriginal();
      return Real(SYS_chdir, RealPath(text(a)).c_str());
    case SYS_mkdirat:
      return MakeFolder(a, text(b), c);
    case SYS_mknodat:
    case SYS_fchmodat:
      return ChangeAt(modern.number, a, text(b), c, d);
    case SYS_unlinkat:
      return Remove(a, text(b), c);
    case SYS_renameat2:
      return Move(Change::kRename, a, text(b), c, text(d), e);
    case SYS_linkat:
      return Move(Change::kLink, a, text(b), c, text(d), e);
    case SYS_symlinkat:
      return MakeSymlink(text(a), b, text(c));
    case SYS_truncate:
      return Truncate(a, b);
    case SYS_utimensat:
      return SetTimes(a, b, c, d);
    case SYS_getxattr:
    case SYS_lgetxattr:
    case SYS_fgetxattr:
    case SYS_setxattr:
    case SYS_lsetxattr:
    case SYS_fsetxattr:
    case SYS_listxattr:
    case SYS_llistxattr:
    case SYS_flistxattr:
      return -EOPNOTSUPP;
    default:
      return std::nullopt;
  }
}

}  // namespace dejanet::shim
