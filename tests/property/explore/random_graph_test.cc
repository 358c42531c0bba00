// The checker against searches too simple to be wrong, on random graphs.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "dejanet/model/explore/check.h"
#include "dejanet/model/explore/walk.h"
#include "gtest/gtest.h"

namespace dejanet::explore {
namespace {

constexpr int kNames = 4;  // The last is optional.
constexpr int kUnreachable = 1'000'000;

struct RandomGraph {
  using State = int;
  struct Edge {
    int name;
    int to;
  };
  struct Node {
    bool rests() const {
      return std::ranges::all_of(edges, [](const Edge& edge) { return edge.name == kNames - 1; });
    }
    bool Offers(int name) const { return std::ranges::count(edges, name, &Edge::name) > 0; }

    std::vector<Edge> edges;
    bool marked = false;
    bool trigger = false;
  };

  RandomGraph(uint32_t seed, int most_nodes, PropertyKind property) : kind(property) {
    std::mt19937 random(seed);
    const auto below = [&](size_t n) { return static_cast<int>(random() % n); };
    nodes.resize(1 + below(most_nodes));
    const int rarity = 2 + below(nodes.size());
    const int fewest_edges = below(3);
    for (Node& node : nodes) {
      for (int i = fewest_edges + below(3); i > 0; --i)
        node.edges.push_back({below(kNames), below(nodes.size())});
      node.marked = below(rarity) == 0;
      node.trigger = below(3) == 0;
    }
    starts = {below(nodes.size()), below(nodes.size())};
  }

  std::vector<State> Initial() const { return starts; }
  void Next(const State& state, Steps<State>& steps) const {
    for (const Edge& edge : nodes[state].edges)
      steps.AddMade(edge.to, edge.name != kNames - 1, "step {}", edge.name);
  }
  void Require(Properties<State>& properties) const {
    const auto marked = [this](const State& state) { return nodes[state].marked; };
    if (kind == PropertyKind::kAlways) properties.Always("p", std::not_fn(marked));
    if (kind == PropertyKind::kAtRest) properties.AtRest("p", std::not_fn(marked));
    if (kind == PropertyKind::kReachable) properties.Reachable("p", marked);
    if (kind == PropertyKind::kEventually) properties.Eventually("p", marked);
    if (kind == PropertyKind::kLeadsTo)
      properties.LeadsTo("p", [this](const State& state) { return nodes[state].trigger; }, marked);
  }
  void Describe(const State& state, Facts& facts) const { facts.Add("node", state); }

  std::vector<Node> nodes;
  std::vector<int> starts;
  PropertyKind kind;
};

// From any of `sources`, along nodes that `allowed` accepts.
template <class Allowed>
std::vector<int> Distances(const RandomGraph& graph, const std::vector<int>& sources,
                           Allowed allowed) {
  std::vector<int> distance(graph.nodes.size(), kUnreachable);
  for (const int source : sources) distance[source] = allowed(source) ? 0 : kUnreachable;
  for (std::vector<int> before; before != distance;) {
    before = distance;
    for (size_t from = 0; from < graph.nodes.size(); ++from) {
      for (const auto& edge : graph.nodes[from].edges) {
        if (allowed(edge.to)) distance[edge.to] = std::min(distance[edge.to], distance[from] + 1);
      }
    }
  }
  return distance;
}

std::vector<int> Depths(const RandomGraph& graph) {
  return Distances(graph, graph.starts, [](int) { return true; });
}

// Whether a fair run can visit exactly these nodes for ever.
bool IsFairForever(const RandomGraph& graph, unsigned set) {
  const auto inside = [&](int node) { return (set >> node & 1) != 0; };
  std::vector<bool> fair_to(kNames - 1);
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    if (!inside(node)) continue;
    const std::vector<int> distance = Distances(graph, {node}, inside);
    if (std::ssize(distance) - std::ranges::count(distance, kUnreachable) != std::popcount(set))
      return false;
    for (int name = 0; name < kNames - 1; ++name) {
      const auto takes_it = [&](const auto& edge) { return edge.name == name && inside(edge.to); };
      if (!graph.nodes[node].Offers(name) || std::ranges::any_of(graph.nodes[node].edges, takes_it))
        fair_to[name] = true;
    }
  }
  return std::count(fair_to.begin(), fair_to.end(), false) == 0;
}

bool CanAvoidTheMarkForever(const RandomGraph& graph) {
  std::vector<int> origins = graph.starts;
  if (graph.kind == PropertyKind::kLeadsTo) {
    origins.clear();
    const std::vector<int> depth = Depths(graph);
    for (int node = 0; node < std::ssize(depth); ++node) {
      if (depth[node] != kUnreachable && graph.nodes[node].trigger) origins.push_back(node);
    }
  }
  const std::vector<int> owing =
      Distances(graph, origins, [&](int node) { return !graph.nodes[node].marked; });
  unsigned all = 0;
  for (size_t node = 0; node < owing.size(); ++node) all |= (owing[node] != kUnreachable) << node;
  for (unsigned set = all; set != 0; set = (set - 1) & all) {
    if (IsFairForever(graph, set)) return true;
  }
  return false;
}

int DepthOfNearestMark(const RandomGraph& graph) {
  const std::vector<int> depth = Depths(graph);
  int nearest = kUnreachable;
  for (size_t i = 0; i < depth.size(); ++i) {
    if (graph.nodes[i].marked && (graph.kind != PropertyKind::kAtRest || graph.nodes[i].rests()))
      nearest = std::min(nearest, depth[i]);
  }
  return nearest;
}

void ExpectCounts(const RandomGraph& graph, const Result& result) {
  const std::vector<int> depth = Depths(graph);
  uint64_t states = 0;
  uint64_t transitions = 0;
  for (size_t i = 0; i < depth.size(); ++i) {
    states += depth[i] != kUnreachable;
    transitions += depth[i] != kUnreachable ? graph.nodes[i].edges.size() : 0;
  }
  EXPECT_EQ(result.states, states);
  EXPECT_EQ(result.transitions, transitions);
}

void ExpectReplays(const RandomGraph& graph, const Counterexample& found) {
  std::vector<std::string> steps;
  for (const Step& step : found.path.steps) steps.push_back(step.name);
  const Replayed replayed = Replay(TypedModel<RandomGraph>(graph), found.path.initial_state, steps,
                                   found.path.loop_start);
  EXPECT_TRUE(replayed.violation == found);
}

class EachKind : public testing::TestWithParam<PropertyKind> {
 protected:
  static bool IsLiveness() { return GetParam() >= PropertyKind::kEventually; }
};

TEST_P(EachKind, AgreesWithANaiveSearch) {
  constexpr int kSeeds = 400;
  int broken = 0;
  for (uint32_t seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const RandomGraph graph(seed, IsLiveness() ? 9 : 40, GetParam());
    const int nearest = DepthOfNearestMark(graph);
    const bool breaks = IsLiveness()
                            ? CanAvoidTheMarkForever(graph)
                            : (nearest == kUnreachable) == (GetParam() == PropertyKind::kReachable);
    broken += breaks;
    for (const Options& options :
         {Options{.jobs = 1}, {.jobs = 1, .exact = true}, {.depth_first = true}}) {
      const Result result = Check(graph, options);
      ASSERT_EQ(result.violation.has_value(), breaks);
      EXPECT_EQ(result.passed(), !breaks);
      if (result.complete) ExpectCounts(graph, result);
      if (!breaks || GetParam() == PropertyKind::kReachable) continue;
      ExpectReplays(graph, *result.violation);
      if (IsLiveness() || options.depth_first) continue;
      EXPECT_EQ(result.violation->path.steps.size(), nearest);
    }
  }
  EXPECT_GT(broken, kSeeds / 10);
  EXPECT_LT(broken, kSeeds * 9 / 10);
}

TEST_P(EachKind, GivesTheSameResultOnAnyNumberOfThreads) {
  for (uint32_t seed = 0; seed < 6; ++seed) {
    const RandomGraph graph(seed, 8000, GetParam());
    const Result one = Check(graph, {.jobs = 1});
    const Result many = Check(graph, {.jobs = 2 + static_cast<int>(seed), .exact = seed % 3 == 0});
    EXPECT_EQ(many.states, one.states);
    EXPECT_EQ(many.transitions, one.transitions);
    EXPECT_TRUE(many.violation == one.violation);
  }
}

INSTANTIATE_TEST_SUITE_P(Properties, EachKind,
                         testing::Values(PropertyKind::kAlways, PropertyKind::kReachable,
                                         PropertyKind::kAtRest, PropertyKind::kEventually,
                                         PropertyKind::kLeadsTo));

TEST(DepthLimit, ExaminesExactlyTheStatesWithinIt) {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    const RandomGraph graph(seed, 40, PropertyKind::kReachable);
    const std::vector<int> depth = Depths(graph);
    const Result result = Check(graph, {.jobs = 1, .max_depth = 3});
    EXPECT_EQ(result.states, std::ranges::count_if(depth, [](int d) { return d <= 3; }));
    EXPECT_EQ(result.complete,
              std::ranges::all_of(depth, [](int d) { return d <= 3 || d == kUnreachable; }));
    EXPECT_TRUE(result.complete || (result.limit == Limit::kDepth && !result.violation));
  }
}

}  // namespace
}  // namespace dejanet::explore
