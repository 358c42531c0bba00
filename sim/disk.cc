#include "dejanet/sim/disk.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "dejanet/core/base/check.h"
#include "dejanet/os/text.h"
#include "dejanet/sim/net/host.h"
#include "dejanet/sim/world.h"

namespace dejanet {
namespace {

constexpr uint64_t kSlowestSyncMs = 500;

// A gap reads as zeros, as in a file.
void Overwrite(std::string& bank, size_t offset, std::string_view bytes) {
  if (bank.size() < offset) bank.resize(offset);
  bank.replace(offset, bytes.size(), bytes);
}

}  // namespace

class Disk::Store final : public Storage, private Schedulable {
 public:
  explicit Store(Disk& disk) : disk_(&disk) {}

  size_t Capacity() override { return disk_->options_.capacity; }
  Result<size_t> Size(int bank) override { return Bank(bank).size(); }

  Error Read(int bank, size_t offset, std::span<char> out) override {
    DEJANET_CHECK(offset + out.size() <= Bank(bank).size());
    Bank(bank).copy(out.data(), out.size(), offset);
    return Error::kNone;
  }

  Error Write(int bank, size_t offset, std::string_view bytes) override {
    DEJANET_CHECK(offset % kWriteUnit == 0 && bytes.size() % kWriteUnit == 0);
    if (disk_->full() || offset + bytes.size() > Capacity()) return Error::kNoSpace;
    const bool fails = disk_->Fails("write");
    Begin({bank, offset, std::string(bytes.substr(0, bytes.size() / (fails ? 2 : 1)))});
    return fails ? Error::kIo : Error::kNone;
  }

  Error Erase(int bank) override {
    if (disk_->Fails("erase")) return Error::kIo;
    Begin({.bank = bank, .erases = true});
    return Error::kNone;
  }

  Error Sync(Callback done) override {
    DEJANET_CHECK(open_ && !done_);
    if (!host().powered()) return Error::kWouldBlock;
    const Duration duration = disk_->BeginSync();
    result_ = disk_->Fails("sync") ? Error::kIo : Error::kNone;
    done_ = done;
    world().AddWork(1);
    world().scheduler().Schedule(*this, After(world().now(), duration));
    return Error::kWouldBlock;
  }
  Error SyncResult() override { return result_; }

  void Close() override {
    open_ = false;
    if (std::exchange(done_, {})) world().AddWork(-1);
    world().scheduler().Cancel(*this);
  }

  bool Open() { return !std::exchange(open_, true); }

  void DeliverSync() {
    if (!done_ || scheduled()) return;
    world().AddWork(-1);
    std::exchange(done_, {})();
  }

  void LosePower() {
    if (unsynced_.empty()) return;
    const auto fate = disk_->DrawFate();
    if (fate == Fate::kKept) return Settle();
    if (fate == Fate::kTorn) Tear(world().choices().Uniform("tear", host().id(), UINT32_MAX));
    unsynced_.clear();
    cached_ = durable_;
  }

  std::string_view Contents(int bank) const { return cached_.at(bank); }
  void SetContents(int bank, std::string bytes) {
    Settle();
    durable_.at(bank) = cached_.at(bank) = std::move(bytes);
  }

 private:
  using Banks = std::array<std::string, kBanks>;

  struct Change {
    int bank = 0;
    size_t offset = 0;
    std::string bytes;
    bool erases = false;

    void ApplyTo(Banks& banks) const {
      if (erases) {
        banks.at(bank).clear();
      } else {
        Overwrite(banks.at(bank), offset, bytes);
      }
    }
  };

  Host& host() const { return *disk_->host_; }
  World& world() const { return host().world(); }

  const std::string& Bank(int bank) const {
    DEJANET_CHECK(open_ && !done_);
    return cached_.at(bank);
  }

  void Begin(Change change) {
    DEJANET_CHECK(open_ && !done_);
    // A node's code runs to the end of its poll, even when the power has failed.
    if (!host().powered()) return;
    change.ApplyTo(cached_);
    unsynced_.push_back(std::move(change));
    disk_->CountWrite();
  }

  void Settle() {
    for (const Change& change : unsynced_) change.ApplyTo(durable_);
    unsynced_.clear();
  }

  // Each piece of each change lands, or does not, or lands as garbage.
  void Tear(uint64_t random) {
    const auto next = [&] { return (random = Mix(random, 1)) >> 32; };
    const size_t piece = kWriteUnit << 3 * (next() % 3);
    for (const Change& change : unsynced_) {
      if (change.erases && next() % 2 == 0) change.ApplyTo(durable_);
      for (size_t at = 0; at < change.bytes.size(); at += piece) {
        const uint64_t lot = next() % 8;
        if (lot < 2) continue;
        std::string bytes = change.bytes.substr(at, piece);
        if (lot == 2) std::ranges::generate(bytes, [&] { return static_cast<char>(next()); });
        Overwrite(durable_.at(change.bank), change.offset + at, bytes);
      }
    }
  }

  void OnDue() override {
    if (result_ == Error::kNone) Settle();
    world().choices().set_cause(host().cause());
    host().Wake();
  }

  Disk* disk_;
  Banks cached_;
  Banks durable_;
  std::vector<Change> unsynced_;
  Callback done_;  // While a sync is under way or unreported.
  Error result_ = Error::kNone;
  bool open_ = false;
};

class Disk::SyncEnd final : public Schedulable {
 public:
  explicit SyncEnd(Disk& disk) : disk_(&disk) {}

 private:
  void OnDue() override {
    if (disk_->action_at_ == 0 && disk_->action_) std::exchange(disk_->action_, nullptr)();
  }

  Disk* disk_;
};

Disk::Disk(Host& host) : host_(&host) {}

Disk::~Disk() {
  if (sync_end_ != nullptr) host_->world().scheduler().Cancel(*sync_end_);
}

void Disk::AtWrite(uint64_t n, std::function<void()> action) {
  action_at_ = writes_ + n;
  action_ = std::move(action);
}

void Disk::AtSync(std::function<void()> action) {
  action_at_ = 0;
  action_ = std::move(action);
}

bool Disk::full() const { return host_->world().now() < full_until_; }

bool Disk::may_fail() const {
  return full() || action_ || host_->world().MayStrike(Fault::kDiskError);
}

bool Disk::Fails(std::string_view operation) const {
  const bool fails = host_->powered() && host_->world().Roll(Fault::kDiskError, host_->id()) != 0;
  if (fails) host_->world().Struck(Fault::kDiskError, host_->index(), kNoNode, operation);
  return fails;
}

void Disk::CountWrite() {
  if (++writes_ == action_at_ && action_) std::exchange(action_, nullptr)();
}

Duration Disk::BeginSync() {
  World& world = host_->world();
  const std::chrono::milliseconds extra(world.Roll(Fault::kSlowSync, host_->id(), kSlowestSyncMs));
  if (extra.count() > 0)
    world.Struck(Fault::kSlowSync, host_->index(), kNoNode, "by " + DurationText(extra));
  const Duration length = options_.sync_latency + extra;
  if (action_at_ == 0 && action_ && length > Duration::zero()) {
    if (sync_end_ == nullptr) sync_end_ = std::make_unique<SyncEnd>(*this);
    world.scheduler().Cancel(*sync_end_);
    world.scheduler().Schedule(*sync_end_, After(world.now(), length - Duration(1)));
  }
  return length;
}

Disk::Fate Disk::DrawFate() const {
  World& world = host_->world();
  const auto fate = static_cast<Fate>(world.choices().Uniform("unsynced", host_->id(), 2));
  if (fate != Fate::kKept)
    world.Struck(fate == Fate::kLost ? Fault::kLostWrite : Fault::kTornWrite, host_->index());
  return fate;
}

Disk::Store& Disk::Find(std::string_view name) {
  std::unique_ptr<Store>& store = stores_[std::string(name)];
  if (store == nullptr) store = std::make_unique<Store>(*this);
  return *store;
}

std::string_view Disk::Contents(std::string_view name, int bank) {
  return Find(name).Contents(bank);
}

void Disk::SetContents(std::string_view name, int bank, std::string bytes) {
  Find(name).SetContents(bank, std::move(bytes));
}

Result<Storage*> Disk::Open(std::string_view name) {
  Store& store = Find(name);
  if (!store.Open()) return Error::kInUse;
  return &store;
}

void Disk::DeliverSyncs() {
  for (const auto& [name, store] : stores_) store->DeliverSync();
}

void Disk::OnProcessEnded() {
  for (const auto& [name, store] : stores_) {
    store->Close();
    if (!host_->powered()) store->LosePower();
  }
}

}  // namespace dejanet
