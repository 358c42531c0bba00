#include "dejanet/model/explore/show.h"

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <variant>
#include <vector>

#include "dejanet/model/explore/actor_model.h"
#include "gtest/gtest.h"

namespace dejanet::explore {
namespace {

enum class Phase : uint8_t { kIdle, kBusy, kFar = 200 };

struct Point {
  int x = 0;
  int y = 0;
};

struct Everything {
  Phase phase = Phase::kBusy;
  bool up = true;
  std::string name = "a";
  uint8_t pair[2] = {1, 2};
  std::vector<Point> path = {{3, -4}};
  std::map<char, std::optional<int>> table = {{'k', std::nullopt}, {'l', 5}};
  std::variant<int, Point> either = Point{6, 7};
  std::shared_ptr<int> shared;
  std::function<void()> callback;
};

TEST(Show, NamesTheMembersOfAStruct) {
  EXPECT_EQ(Show(Everything()),
            "{phase=kBusy, up=yes, name=\"a\", pair=[1, 2], path=[{x=3, y=-4}], "
            "table=[('k', nothing), ('l', 5)], either=Point{x=6, y=7}, shared=a pointer, "
            "callback=?}");
  EXPECT_EQ(Show(Phase::kFar), "200");
  EXPECT_EQ(Show(Phase{9}), "9");
}

class Hidden {
 public:
  explicit Hidden(int16_t count) : count_(count) {}
  void Encode(Encoder& out) const { out.Add(count_, name_); }

 private:
  int16_t count_;
  std::string name_ = "ab";
};

struct Streamed {
  int value = 0;
};
std::ostream& operator<<(std::ostream& out, Streamed streamed) {
  return out << "#" << streamed.value;
}

TEST(Show, UsesWhatAClassOffers) {
  EXPECT_EQ(Show(Hidden(-3)), "{-3, 2, \"ab\"}");
  EXPECT_EQ(Show(Streamed{4}), "#4");
}

// None of these can be taken apart by name, and each must compile all the same.
TEST(Show, CopesWithAnyStruct) {
  struct Derived : Point {
    int z = 1;
  };
  EXPECT_EQ(Show(Derived()), "{bytes [0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0]}");
  struct Bits {
    uint8_t low : 4;
    uint8_t high : 4;
  };
  EXPECT_EQ(Show(Bits{1, 2}), "{member 1=1, member 2=2}");
  struct Tagged {
    uint8_t tag;
    union {
      uint8_t one;
      int8_t other;
    };
  };
  EXPECT_EQ(Show(Tagged{1, {2}}), "{bytes [1, 2]}");
  struct Needy {
    void Encode(Encoder& out) const { out.Add(first, hidden); }

    int first;
    Hidden hidden = Hidden(2);
  };
  EXPECT_EQ(Show(Needy{1}), "{1, 2, 2, \"ab\"}");
  struct Wide {
    uint8_t a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q;
  };
  EXPECT_TRUE(Show(Wide{9}).starts_with("{bytes [9, 0"));
  struct Referring {
    const int& target;
    int other;
  };
  const int target = 5;
  EXPECT_NE(Show(Referring{target, 1}), "");
}

struct Ping {};
struct Pong {
  int count = 0;
};
using Wire = std::variant<Ping, Pong>;

struct Asker {
  using Message = Wire;
  void Step(const Event<Wire>& event, Effects<Wire>& out) {
    if (event.kind == EventKind::kMessage) heard = std::get<Pong>(event.message).count;
    if (event.kind != EventKind::kMessage) out.Send(1, Ping());
  }

  int heard = 0;
};

template <bool kDurable>
struct Answerer {
  using Message = Wire;
  void Step(const Event<Wire>& event, Effects<Wire>& out) {
    if (event.kind == EventKind::kMessage) out.Send(0, Pong{++pings});
  }
  Answerer Durable() const
    requires kDurable
  {
    return *this;
  }

  int pings = 0;
};

template <bool kDurable>
Result CheckCounting(const LinkOptions& link, uint8_t crashes) {
  ActorModel<Asker, Answerer<kDurable>> model;
  const auto asker = model.Add("asker", Asker());
  const auto answerer = model.Add("answerer", Answerer<kDurable>(), crashes);
  model.Link(asker, answerer, link);
  model.Always("once", answerer, [](const Answerer<kDurable>& it) { return it.pings <= 1; });
  model.Reachable("heard", asker, [](const Asker& it) { return it.heard == 1; });
  model.AtRest("agreed", [=](const auto& all) { return all[asker].heard == all[answerer].pings; });
  return Check(model);
}

TEST(MixedActors, KeepOnlyWhatTheirOwnTypeSaysIsDurable) {
  EXPECT_TRUE(CheckCounting<false>({}, 1).passed());
  EXPECT_FALSE(CheckCounting<true>({}, 1).passed());
  EXPECT_TRUE(CheckCounting<true>({}, 0).passed());
}

TEST(MixedActors, AreShownWithTheirMessages) {
  const Result result = CheckCounting<false>({.disconnects = 1}, 0);
  ASSERT_TRUE(result.violation);
  const Path& path = result.violation->path;
  using Changes = std::vector<Change>;
  EXPECT_EQ(path.initial_facts, (Changes{{"asker heard", "", "0"},
                                         {"answerer pings", "", "0"},
                                         {"asker to answerer", "", "Ping{}"}}));
  ASSERT_EQ(path.steps.size(), 3);
  EXPECT_EQ(path.steps[0].changes, (Changes{{"answerer pings", "0", "1"},
                                            {"asker to answerer", "Ping{}", ""},
                                            {"answerer to asker", "", "Pong{count=1}"}}));
}

struct Described {
  using Message = int;
  void Step(const Event<int>& event, Effects<int>& out) {
    if (event.kind != EventKind::kStart || peer == 0) return;
    out.Send(peer, 7);
    out.SetTimer(2);
  }
  void Describe(Facts& facts) const { facts.Add("talks", peer != 0); }
  static std::string Show(int message) { return "number " + std::to_string(message); }

  ActorId peer = 0;
};

TEST(Actors, MayDescribeThemselvesAndTheirMessages) {
  ActorModel<Described> model;
  model.Add("a", {1});
  model.Add("b", {0});
  model.Link(0, 1);
  model.Always("never", 0, [](const Described&) { return false; });
  const Result result = Check(model);
  ASSERT_TRUE(result.violation);
  EXPECT_EQ(result.violation->path.initial_facts,
            (std::vector<Change>{{"a talks", "", "yes"},
                                 {"timers of a", "", "2"},
                                 {"b talks", "", "no"},
                                 {"a to b", "", "number 7"}}));
}

}  // namespace
}  // namespace dejanet::explore
