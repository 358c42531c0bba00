#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <random>
#include <string>

#include "dejanet/core/journal/format.h"
#include "tests/unit/journal/counter.h"

namespace dejanet {
namespace {

// NOR flash, whose power fails in a chosen operation and leaves each of its bits half done.
struct Flash final : Storage {
  explicit Flash(size_t size = 512) { banks.fill(std::string(size, kErased)); }

  size_t Capacity() override { return banks[0].size(); }
  Result<size_t> Size(int /*bank*/) override { return Capacity(); }
  Error Read(int bank, size_t offset, std::span<char> out) override {
    EXPECT_EQ(banks.at(bank).copy(out.data(), out.size(), offset), out.size());
    return Error::kNone;
  }
  Error Write(int bank, size_t offset, std::string_view bytes) override {
    EXPECT_EQ((offset | bytes.size()) % kWriteUnit, 0);
    if (--operations_left < 0) return Error::kIo;
    for (const char byte : bytes) {
      char& cell = banks.at(bank).at(offset++);
      EXPECT_EQ(cell, kErased);
      cell = static_cast<char>(byte | ~Reached());
    }
    return Error::kNone;
  }
  Error Erase(int bank) override {
    if (--operations_left < 0) return Error::kIo;
    for (char& cell : banks.at(bank)) cell = static_cast<char>(cell | Reached());
    return Error::kNone;
  }
  Error Sync(Callback /*done*/) override { return operations_left > 0 ? Error::kNone : Error::kIo; }

  int Reached() { return operations_left > 0 || random() % 32 != 0 ? 0xFF : random() % 256; }

  std::array<std::string, kBanks> banks;
  int operations_left = INT32_MAX;
  std::minstd_rand random{1};
};

void Fill(Flash& flash, int transactions, bool seal = false) {
  Counter counter(flash);
  ASSERT_EQ(counter.journal.Open(), Error::kNone);
  counter.journal.Commit();
  while (transactions-- > 0) {
    counter.Increment();
    counter.journal.Commit();
  }
  if (seal) counter.journal.Seal();
  counter.journal.Commit();
  ASSERT_TRUE(counter.journal.settled());
}

TEST(Journal, UsesCrc32c) { EXPECT_EQ(journal::Crc(0, "123456789"), 0xE3069283); }

TEST(Journal, TheCrcDoesNotDependOnHowTheBytesAreSplit) {
  std::string bytes;
  uint32_t bytewise = 0;
  for (int i = 0; i < 600; ++i) {
    bytes += static_cast<char>(i * 37 + i / 256);
    bytewise = journal::Crc(bytewise, std::string_view(bytes).substr(i));
    ASSERT_EQ(journal::Crc(0, bytes), bytewise) << i;
  }
}

TEST(Journal, DoesNotGatherAGroupThatASnapshotWillReplace) {
  Flash flash;
  Counter counter(flash, {.compact_at = 200});
  ASSERT_EQ(counter.journal.Open(), Error::kNone);
  for (int i = 0; i < 1000; ++i) counter.Increment();
  EXPECT_LE(counter.journal.backlog(), 400);
  for (int i = 0; i < 5; ++i) counter.journal.Commit();
  Counter reopened(flash);
  ASSERT_EQ(reopened.journal.Open(), Error::kNone);
  EXPECT_EQ(reopened.left, 1000);
}

TEST(Journal, SurvivesEveryPairOfPowerCutsInFlash) {
  for (int first = 1; first < 30; ++first) {
    for (int second = 1; second < 30; ++second) {
      Flash flash;
      flash.random.seed(first * 100 + second);
      uint64_t confirmed = 0;
      for (const int cut : {first, second, 30, 1}) {
        Counter counter(flash);
        ASSERT_EQ(counter.journal.Open(), Error::kNone) << first << " " << second;
        ASSERT_EQ(counter.left, counter.right);
        ASSERT_LE(counter.left - confirmed, 1);
        counter.confirmed = counter.left;
        for (flash.operations_left = cut; flash.operations_left > 0; counter.journal.Commit()) {
          if (counter.journal.settled()) counter.Increment();
        }
        confirmed = counter.confirmed;
      }
      ASSERT_GT(confirmed, 8);
    }
  }
}

TEST(Journal, RefusesDamageToAnyByteBeforeItsSealAndLeavesItAlone) {
  Flash whole;
  Fill(whole, 6, /*seal=*/true);
  Counter intact(whole);
  ASSERT_EQ(intact.journal.Open(), Error::kNone);
  ASSERT_EQ(intact.left, 6);
  for (size_t at = 0; at < intact.journal.size() - sizeof(journal::GroupHeader); ++at) {
    Flash flash = whole;
    flash.banks.at(intact.journal.bank())[at] ^= 0x10;
    flash.operations_left = 0;
    Counter counter(flash);
    EXPECT_EQ(counter.journal.Open(), Error::kDamaged) << at;
    EXPECT_EQ(counter.journal.bank(), intact.journal.bank());
    EXPECT_LE(counter.journal.size(), at);
    EXPECT_EQ(flash.operations_left, 0);
  }
}

TEST(Journal, RefusesANewerFormatAndForeignData) {
  Flash flash;
  Fill(flash, 1);
  journal::BankHeader header{.format = journal::kFormat + 1};
  header.check = journal::CheckOf(header, 0);
  flash.banks[1].replace(0, sizeof(header), journal::BytesOf(header));
  EXPECT_EQ(Counter(flash).journal.Open(), Error::kNewerFormat);
  flash.banks.fill(std::string(512, 'x'));
  EXPECT_EQ(Counter(flash).journal.Open(), Error::kDamaged);
}

TEST(Journal, RewritesFormat1BeforeItAddsToIt) {
  Flash flash;
  journal::BankHeader header{.format = 1, .generation = 1};
  header.check = journal::CheckOf(header, 0);
  journal::GroupHeader empty{.offset = sizeof(header)};
  empty.check = journal::CheckOf(empty, header.check);
  flash.Write(0, 0, std::string(journal::BytesOf(header)).append(journal::BytesOf(empty)));
  Counter counter(flash);
  ASSERT_EQ(counter.journal.Open(), Error::kNone);
  counter.Increment();
  while (!counter.journal.settled()) counter.journal.Commit();
  std::memcpy(&header, flash.banks[counter.journal.bank()].data(), sizeof(header));
  EXPECT_EQ(header.format, 2);
  Counter reopened(flash);
  ASSERT_EQ(reopened.journal.Open(), Error::kNone);
  EXPECT_EQ(reopened.left, 1);
}

TEST(Journal, NeedsMemoryForOneRecordToReloadAndNoneToCommit) {
  Flash flash(64 << 10);
  Fill(flash, 500);
  alignas(8) char memory[400];
  ArenaAllocator arena(memory);
  Counter counter(flash, {}, arena);
  ASSERT_EQ(counter.journal.Open(), Error::kNone);
  counter.journal.Commit();
  counter.padding.resize(1000);
  counter.Increment();
  counter.journal.Commit();
  EXPECT_EQ(counter.confirmed, 501);
  Counter reloaded(flash);
  ASSERT_EQ(reloaded.journal.Open(), Error::kNone);
  EXPECT_EQ(reloaded.right, 501);
}

TEST(Journal, ConfirmsNothingWhileTheStateOutgrowsABank) {
  Flash flash;
  Fill(flash, 1);
  Counter counter(flash);
  ASSERT_EQ(counter.journal.Open(), Error::kNone);
  counter.journal.Commit();
  counter.padding.resize(600);
  counter.Increment();
  const Journal::Ticket ticket = counter.journal.ticket();
  counter.journal.Commit();
  EXPECT_EQ(counter.last_error, Error::kNoSpace);
  EXPECT_FALSE(counter.journal.IsDurable(ticket));
  counter.padding.clear();
  counter.journal.Commit();
  EXPECT_TRUE(counter.journal.IsDurable(ticket));
}

}  // namespace
}  // namespace dejanet
