// Writes a journal and damages it. Opening it again is refused, or gives a state that was once
// committed; it never changes the storage.

#include "dejanet/core/journal/journal.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "dejanet/core/base/check.h"
#include "dejanet/testing/fuzz/fuzz.h"
#include "tests/fuzz/input.h"

namespace dejanet {
namespace {

constexpr uint8_t kText = 1;

struct Files final : Storage {
  size_t Capacity() override { return SIZE_MAX; }
  Result<size_t> Size(int bank) override { return banks[bank].size(); }
  Error Read(int bank, size_t offset, std::span<char> out) override {
    DEJANET_CHECK(banks[bank].copy(out.data(), out.size(), offset) == out.size());
    return Error::kNone;
  }
  Error Write(int bank, size_t offset, std::string_view bytes) override {
    banks[bank].resize(std::max(banks[bank].size(), offset + bytes.size()));
    banks[bank].replace(offset, bytes.size(), bytes);
    return Error::kNone;
  }
  Error Erase(int bank) override {
    banks[bank].clear();
    return Error::kNone;
  }
  Error Sync(Callback /*done*/) override { return Error::kNone; }

  std::array<std::string, kBanks> banks;
};

struct Texts final : JournalOwner {
  Error Restore(Record record) override {
    all.emplace_back(record.Text());
    return record.type() == kText && record.complete() ? Error::kNone : Error::kDamaged;
  }
  void Save(RecordSink& out) override {
    for (const std::string& text : all) out.Append(kText, {}, {text});
  }
  void OnCommitted(Error error) override { DEJANET_CHECK(error == Error::kNone); }

  std::vector<std::string> all;
};

// Returns how many bytes it wrote.
size_t Damage(std::string& bank, FuzzInput& input) {
  const size_t high = input.Below(256);
  const size_t offset = (high * 256 + input.Below(256)) % (bank.size() + 1);
  if (input.Flag()) {
    bank.resize(offset);
    return 0;
  }
  const std::string_view garbage = input.Text();
  bank.replace(offset, garbage.size(), garbage);
  return garbage.size();
}

}  // namespace
}  // namespace dejanet

DEJANET_FUZZ(bytes) {
  FuzzInput input(bytes);
  Files files;
  Texts written;
  std::vector<size_t> committed_sizes = {0};
  {
    Journal journal(files, Heap(), written,
                    {.salt = 0x5a17, .compact_at = input.Below(256) * size_t{8}});
    DEJANET_CHECK(journal.Open() == Error::kNone);
    for (int transactions = input.Below(16); transactions > 0; --transactions) {
      for (int records = input.Below(4); records > 0; --records) {
        journal.Append(kText, {}, {written.all.emplace_back(input.Text())});
      }
      while (!journal.settled()) journal.Commit();
      committed_sizes.push_back(written.all.size());
    }
  }
  const auto intact = files.banks;
  size_t overwritten = 0;
  while (!input.empty()) overwritten += Damage(files.banks[input.Below(Storage::kBanks)], input);

  const auto before = files.banks;
  Texts restored;
  const Error error = Journal(files, Heap(), restored).Open();
  DEJANET_CHECK(files.banks == before);
  DEJANET_CHECK(before != intact || (error == Error::kNone && restored.all == written.all));
  // With four bytes or more, a fuzzer that watches comparisons can forge a checksum.
  if (error != Error::kNone || overwritten >= 4) return;
  DEJANET_CHECK(std::count(committed_sizes.begin(), committed_sizes.end(), restored.all.size()) >
                0);
  DEJANET_CHECK(std::equal(restored.all.begin(), restored.all.end(), written.all.begin()));
}
