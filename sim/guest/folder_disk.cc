#include "dejanet/sim/guest/folder_disk.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <fstream>
#include <utility>

#include "dejanet/core/base/quote.h"
#include "dejanet/sim/disk.h"
#include "dejanet/sim/guest/program.h"
#include "dejanet/sim/sim.h"

namespace dejanet::guest {
namespace {

namespace fs = std::filesystem;
using Kind = FileChange::Kind;

constexpr Duration kWriteBackDelay = std::chrono::seconds(30);  // Linux's default.
constexpr size_t kSectorSize = 512;
constexpr int64_t kLargestFile = int64_t{1} << 30;  // What is synced is kept in memory.

// Makes `bytes` as long as the file, and reads that part of it which lies in the range.
void ReadRange(const fs::path& path, int64_t begin, int64_t end, std::string& bytes) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error) return;
  bytes.resize(size);
  end = std::min<int64_t>(end, std::ssize(bytes));
  if (begin < end)
    std::ifstream(path, std::ios::binary).seekg(begin).read(&bytes[begin], end - begin);
}

// Each sector is the old one or the new, and the size is either's or in between.
std::string Torn(const std::string& old_bytes, const std::string& new_bytes, uint64_t& random) {
  const auto next = [&] { return (random = Mix(random, 1)) >> 32; };
  const size_t shorter = std::min(old_bytes.size(), new_bytes.size());
  const size_t longer = std::max(old_bytes.size(), new_bytes.size());
  const size_t between = (shorter + next() % (longer - shorter + 1)) / kSectorSize * kSectorSize;
  std::string bytes = old_bytes;
  bytes.resize(next() % 2 == 0 ? new_bytes.size() : std::max(between, shorter));
  for (size_t at = 0; at < std::min(bytes.size(), new_bytes.size()); at += kSectorSize) {
    if (next() % 2 == 0) new_bytes.copy(&bytes[at], std::min(kSectorSize, bytes.size() - at), at);
  }
  return bytes;
}

}  // namespace

void FolderDisk::NameChange::ApplyTo(Names& names) const {
  if (!from.empty()) {
    names.erase(from);
    const std::string inside = from + '/';
    for (auto each = names.lower_bound(inside);
         each != names.end() && each->first.starts_with(inside);) {
      auto moved = names.extract(each++);
      moved.key().replace(0, from.size(), to);
      if (!to.empty()) names.insert(std::move(moved));
    }
  }
  if (!to.empty()) names[to] = file;
}

FolderDisk::FolderDisk(Node& node, fs::path folder) : node_(&node), folder_(std::move(folder)) {}

void FolderDisk::Survey() {
  const bool is_first = !std::exchange(surveyed_, true);
  if (is_first) Touch(folder_);
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder_, ignored)) {
    if (is_first) Touch(entry.path());
    const std::string path = entry.path().native().substr(folder_.native().size() + 1);
    if (names_.contains(path) || (entry.is_other(ignored) && !entry.is_symlink(ignored))) continue;
    const auto file = std::make_shared<File>(File{entry.symlink_status(ignored).type()});
    if (file->type == fs::file_type::symlink) file->synced = fs::read_symlink(entry, ignored);
    if (file->type == fs::file_type::regular) ReadRange(entry, 0, INT64_MAX, file->synced);
    names_[path] = synced_names_[path] = file;
  }
}

bool FolderDisk::may_fail() const {
  return node_->host().has_disk() ? node_->disk().may_fail()
                                  : node_->sim().engine().MayStrike(Fault::kDiskError);
}

std::optional<int64_t> FolderDisk::Serve(std::string_view request, bool may_refuse) {
  FileChange change;
  const size_t end = request.find('\0', sizeof(change));
  if (end == std::string_view::npos) return std::nullopt;
  std::memcpy(&change, request.data(), sizeof(change));
  return Change(change, std::string(request.substr(sizeof(change), end - sizeof(change))),
                std::string(request.substr(end + 1)), may_refuse);
}

int64_t FolderDisk::Change(const FileChange& change, const std::string& path,
                           const std::string& other, bool may_refuse) {
  ScheduleWriteBack();
  switch (change.kind) {
    case Kind::kWrite:
    case Kind::kMap:
      return Write(path, change, may_refuse && change.kind == Kind::kWrite);
    case Kind::kBeginSync:
      return BeginSync(path);
    case Kind::kEndSync:
      Sync(path);
      return 0;
    default:
      ChangeName(change.kind, path, other);
      return 0;
  }
}

void FolderDisk::ChangeName(Kind kind, const std::string& path, const std::string& other) {
  NameChange change;
  if (kind <= Kind::kNewSymlink) {
    constexpr fs::file_type kTypes[] = {fs::file_type::regular, fs::file_type::directory,
                                        fs::file_type::symlink};
    change = {.to = path,
              .file = std::make_shared<File>(File{kTypes[static_cast<int>(kind)], other})};
    // It may have come from outside the folder, with its bytes.
    if (kind == Kind::kNewFile) change.file->dirty_begin = 0;
    node_->Note("creates " + QuoteBytes(path));
  } else if (const auto found = names_.find(path); found != names_.end()) {
    change = {kind == Kind::kLink ? "" : path, other, found->second};
    node_->Note(kind == Kind::kRemove ? "removes " + QuoteBytes(path)
                                      : (kind == Kind::kLink ? "links " : "renames ") +
                                            QuoteBytes(path) + " to " + QuoteBytes(other));
  }
  change.ApplyTo(names_);
  unsynced_changes_.push_back(std::move(change));
}

int64_t FolderDisk::Write(const std::string& path, const FileChange& change, bool may_refuse) {
  if (change.end > kLargestFile) {
    node_->sim().GiveUp(kGuestError, std::string(node_->name()) + " made " + QuoteBytes(path) +
                                         " larger than 1 GiB, the most that a file may be");
    return -EFBIG;
  }
  const bool cuts = change.begin == change.end;
  if (may_refuse && !cuts) {
    if (node_->disk().full()) return -ENOSPC;
    if (node_->disk().Fails("write")) return -EIO;
  }
  if (const auto found = names_.find(path); found != names_.end()) {
    File& file = *found->second;
    if (file.dirty_end == 0) node_->Note("writes to " + QuoteBytes(path));
    file.is_mapped |= change.kind == Kind::kMap;
    file.dirty_begin = std::min(file.dirty_begin, change.begin);
    file.dirty_end = cuts ? INT64_MAX : std::max(file.dirty_end, change.end);
  }
  if (may_refuse) node_->disk().CountWrite();
  return 0;
}

// The start of a sync is when most is at stake, so it counts among the moments to cut the power.
int64_t FolderDisk::BeginSync(const std::string& path) {
  node_->Note(path.empty() || path == "/" ? "syncs its files" : "syncs " + QuoteBytes(path));
  Disk& disk = node_->disk();
  if (disk.Fails("sync")) return -EIO;
  const Duration duration = disk.BeginSync();
  // The run is not idle while its caller waits, even by a clock that runs slow.
  node_->sim().After(duration + duration / 8, [] {});
  disk.CountWrite();
  return duration.count();
}

void FolderDisk::Sync(std::string_view path) {
  const auto found = names_.find(path);
  if (found != names_.end() && found->second->type == fs::file_type::regular)
    return SyncBytes(found->first, *found->second);
  if (found != names_.end() || path == "." || path.empty()) SyncNames();
  if (!path.empty() && path != "/") return;
  for (const auto& [name, file] : names_) {
    if (path.empty() || file->is_mapped) SyncBytes(name, *file);
  }
}

void FolderDisk::SyncNames() {
  for (const NameChange& change : std::exchange(unsynced_changes_, {}))
    change.ApplyTo(synced_names_);
}

void FolderDisk::SyncBytes(const std::string& path, File& file) const {
  if (!file.is_dirty()) return;
  const int64_t begin = std::exchange(file.dirty_begin, INT64_MAX);
  const int64_t end = std::exchange(file.dirty_end, 0);
  const bool whole = file.is_mapped || end == 0;
  ReadRange(folder_ / path, whole ? 0 : begin, whole ? INT64_MAX : end, file.synced);
}

void FolderDisk::ScheduleWriteBack() {
  if (std::exchange(write_back_scheduled_, true)) return;
  node_->disk();  // Faults of the disk strike only a node that has one.
  node_->sim().InBackground(kWriteBackDelay, [this] {
    write_back_scheduled_ = false;
    Sync("");
    if (std::ranges::any_of(names_, [](const auto& entry) { return entry.second->is_mapped; }))
      ScheduleWriteBack();
  });
}

void FolderDisk::LosePower() {
  const bool is_dirty =
      std::ranges::any_of(names_, [](const auto& entry) { return entry.second->is_dirty(); });
  if (!is_dirty && unsynced_changes_.empty()) return;
  const Disk::Fate fate = node_->disk().DrawFate();
  if (fate != Disk::Fate::kKept) {
    Choices& choices = node_->sim().choices();
    unsynced_changes_.resize(unsynced_changes_.size() -
                             choices.Uniform("lost-names", node_->id(), unsynced_changes_.size()));
    SyncNames();
    uint64_t random =
        fate == Disk::Fate::kTorn ? choices.Uniform("tear", node_->id(), UINT32_MAX) : 0;
    for (const auto& [path, file] : names_) {
      if (!file->is_dirty() || fate != Disk::Fate::kTorn) continue;
      std::string cached;
      ReadRange(folder_ / path, 0, INT64_MAX, cached);
      file->synced = Torn(file->synced, cached, random);
    }
    Restore(synced_names_);
  }
  names_.clear();
  synced_names_.clear();
  unsynced_changes_.clear();
}

void FolderDisk::Restore(const Names& survivors) {
  std::error_code ignored;
  std::map<const File*, fs::perms> permissions;
  for (const auto& [path, file] : names_)
    permissions[file.get()] = fs::status(folder_ / path, ignored).permissions();
  for (const auto& [path, file] : names_) {
    const auto survivor = survivors.find(path);
    if (survivor == survivors.end()) node_->Note("has lost " + QuoteBytes(path));
    if (survivor == survivors.end() || survivor->second != file || file->is_dirty())
      fs::remove_all(folder_ / path, ignored);
  }
  for (const auto& [path, file] : survivors) {
    const fs::path whole = folder_ / path;
    if (fs::exists(fs::symlink_status(whole, ignored))) continue;
    if (file->type == fs::file_type::directory) {
      fs::create_directory(whole, ignored);
    } else if (file->type == fs::file_type::symlink) {
      fs::create_symlink(file->synced, whole, ignored);
    } else {
      node_->Note("is left with " + std::to_string(file->synced.size()) + " bytes in " +
                  QuoteBytes(path));
      std::ofstream(whole, std::ios::binary) << file->synced;
      if (permissions.contains(file.get()))
        fs::permissions(whole, permissions[file.get()], ignored);
    }
    Touch(whole);
    Touch(whole.parent_path());
  }
  Touch(folder_);
}

void FolderDisk::Touch(const fs::path& path) const {
  const timespec now{
      std::chrono::floor<std::chrono::seconds>(node_->host().WallNow().time_since_epoch()).count()};
  const timespec times[] = {now, now};
  utimensat(AT_FDCWD, path.c_str(), times, AT_SYMLINK_NOFOLLOW);
}

}  // namespace dejanet::guest
