#include "dejanet/model/explore/part.h"

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "dejanet/model/explore/check.h"
#include "gtest/gtest.h"

namespace dejanet::explore {
namespace {

using Mode = PartStore::Mode;

struct Census {
  int changes = 0;
};

// Every copy shares the census, so its use_count() tells how many are in memory.
struct Tally {
  void Encode(Encoder& out) const { out.Add(sum); }

  std::shared_ptr<Census> census;
  int sum = 0;
};

int Raise(Part<Tally>& tally, int by) {
  return tally.Apply(
      [](Tally& it, int n) {
        ++it.census->changes;
        return it.sum += n;
      },
      by);
}

class Parts : public testing::Test {
 protected:
  // Each value from 0 to 100.
  std::vector<Part<Tally>> Count(Keep keep) {
    std::vector<Part<Tally>> all = {parts_.Add("tally", Tally{census_}, keep)};
    while (all.size() <= 100) {
      Part<Tally> next = all.back();
      Raise(next, 1);
      all.push_back(next);
    }
    return all;
  }
  int InMemory() const { return static_cast<int>(census_.use_count()) - 1; }

  std::shared_ptr<Census> census_ = std::make_shared<Census>();
  PartStore parts_{Mode::kRemember};
};

TEST_F(Parts, RunAChangeOnceForEachValueAndArgument) {
  Part<Tally> a = parts_.Add("tally", Tally{census_});
  Part<Tally> b = a;
  Raise(a, 1);
  Raise(a, 2);
  Raise(b, 2);
  Raise(b, 1);
  EXPECT_EQ(&*a, &*b);
  EXPECT_EQ(Raise(a, 1), 4);
  EXPECT_EQ(Raise(b, 1), 4);
  EXPECT_EQ(census_->changes, 5);
  EXPECT_EQ(parts_.size(), 5);
}

TEST_F(Parts, OfDifferentNamesDoNotStandInForEachOther) {
  parts_.Add("one", Tally{census_});
  EXPECT_EQ(parts_.Add("one", Tally())->census, census_);
  EXPECT_EQ(parts_.Add("other", Tally())->census, nullptr);
}

TEST_F(Parts, ThatAreNotKeptAreMadeAgain) {
  const std::vector<Part<Tally>> all = Count(Keep::kFew);
  EXPECT_LT(InMemory(), 40);
  for (int i = 100; i >= 0; --i) EXPECT_EQ(all[i]->sum, i);
}

TEST_F(Parts, ThatAreIdleAreFreedAndComeBack) {
  const std::vector<Part<Tally>> all = Count(Keep::kEach);
  parts_.Trim();
  EXPECT_EQ(InMemory(), 101);
  EXPECT_EQ(all[50]->sum, 50);
  parts_.Trim();
  EXPECT_EQ(InMemory(), 2);
  for (int i = 100; i >= 0; --i) EXPECT_EQ(all[i]->sum, i);
}

TEST_F(Parts, QueueInOrder) {
  PartQueue<char> queue(parts_, "queue");
  for (const char letter : {'a', 'b', 'a'}) queue.Push(parts_.Add("letter", letter));
  PartQueue<char> copy = queue;
  queue.Clear();
  std::string letters;
  while (!copy.empty()) letters += *copy.Pop();
  EXPECT_EQ(letters, "aba");
  EXPECT_TRUE(queue.empty());
}

// A lamp that counts how often it is switched, and leaves the count out of its encoding.
struct Switching {
  struct Lamp {
    void Encode(Encoder& out) const { out.Add(on); }

    bool on = false;
    int switched = 0;
  };
  struct State {
    void Encode(Encoder& out) const { out.Add(lamp, steps); }

    Part<Lamp> lamp;
    int steps = 0;
  };

  std::vector<State> Initial(PartStore& parts) const { return {{parts.Add("lamp", Lamp())}}; }
  void Next(const State& /*state*/, Steps<State>& steps) const {
    State& next = steps.Add("switch");
    ++next.steps;
    next.lamp.Apply([](Lamp& it, int most) { it.on = ++it.switched <= most && !it.on; }, lifetime);
  }
  void Require(Properties<State>& properties) const {
    properties.Always("few-steps", [](const State& state) { return state.steps < 5; });
  }
  void Describe(const State& state, Facts& facts) const {
    facts.Add("switched", state.lamp->switched);
  }

  int lifetime = 100;
};

TEST(Audit, FindsAnEncodingThatLeavesOutWhatMatters) {
  EXPECT_EQ(Check(Switching(), {.audit = true}).states, 6);
  try {
    Check(Switching{.lifetime = 2}, {.audit = true});
    ADD_FAILURE() << "the audit passed";
  } catch (const std::logic_error& error) {
    EXPECT_TRUE(std::string(error.what()).starts_with("two values of \"lamp\"")) << error.what();
  }
}

TEST(Counterexample, ShowsWhatAPartLeavesOutOfItsEncoding) {
  const Result result = Check(Switching());
  ASSERT_TRUE(result.violation);
  EXPECT_EQ(result.violation->path.steps.back().changes.at(0).after, "5");
}

}  // namespace
}  // namespace dejanet::explore
