#include "dejanet/model/explore/graph.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "dejanet/model/explore/walk.h"

namespace dejanet::explore {
namespace {

using Edge = Graph::Edge;
constexpr uint64_t kNone = UINT64_MAX;

// A run that never reaches the goal ends up within one strongly connected component of the states
// where the goal fails. It can be fair there unless some step is on offer in every state of the
// component and always leads out of it.
class LassoFinder {
 public:
  LassoFinder(const Graph& graph, size_t property)
      : graph_(graph),
        property_(PropertySet{1} << property),
        component_(graph.size(), kNone),
        order_(graph.size(), kNone),
        fair_(graph.size()) {}

  std::optional<Lasso> Find() {
    std::vector<uint64_t> origins;
    for (uint64_t state = 0; state < graph_.size(); ++state) {
      if (!Owing(state) || (graph_.node(state).triggered & property_) == 0) continue;
      origins.push_back(state);
      if (order_[state] == kNone) FindComponents(state);
    }
    const auto in_fair_component = [&](uint64_t state) { return fair_[component_[state]]; };
    if (std::ranges::find(fair_, true) == fair_.end()) return std::nullopt;

    Lasso lasso;
    uint64_t entry = 0;
    if (const auto at = std::ranges::find_if(origins, in_fair_component); at != origins.end()) {
      entry = lasso.origin = *at;
    } else {
      const Route stem = ShortestRoute(
          origins, kNone, [&](const Edge& edge) { return in_fair_component(edge.target); });
      for (const auto& [from, edge] : stem) lasso.stem.push_back(graph_.NameOf(from, *edge));
      lasso.origin = stem.front().first;
      entry = stem.back().second->target;
    }
    lasso.loop = FairLoop(entry);
    return lasso;
  }

 private:
  using Route = std::vector<std::pair<uint64_t, const Edge*>>;

  bool Owing(uint64_t state) const { return (graph_.node(state).failed & property_) != 0; }

  // Tarjan's algorithm, with a stack of its own. A component is named by its root.
  void FindComponents(uint64_t start) {
    struct Frame {
      uint64_t state;
      uint64_t lowest;
      size_t next_edge;
      size_t open_size;
    };
    std::vector<Frame> frames;
    std::vector<uint64_t> open;
    const auto enter = [&](uint64_t state) {
      order_[state] = entered_++;
      frames.push_back({state, order_[state], 0, open.size()});
      open.push_back(state);
    };
    for (enter(start); !frames.empty();) {
      Frame& frame = frames.back();
      if (const auto edges = graph_.EdgesOf(frame.state); frame.next_edge < edges.size()) {
        const uint64_t target = edges[frame.next_edge++].target;
        if (!Owing(target) || component_[target] != kNone) continue;
        frame.lowest = std::min(frame.lowest, order_[target]);
        if (order_[target] == kNone) enter(target);
        continue;
      }
      const Frame done = frame;
      frames.pop_back();
      if (done.lowest == order_[done.state]) {
        CloseComponent(std::span(open).subspan(done.open_size));
        open.resize(done.open_size);
      } else {
        frames.back().lowest = std::min(frames.back().lowest, done.lowest);
      }
    }
  }

  void CloseComponent(std::span<const uint64_t> states) {
    const uint64_t root = states.front();
    for (const uint64_t state : states) component_[state] = root;
    std::vector<uint32_t> owed = FairStepsOf(root);
    for (const uint64_t state : states) {
      for (const Edge& edge : graph_.EdgesOf(state)) {
        if (component_[edge.target] == root)
          std::erase_if(owed, [&](uint32_t name) { return Settles(edge, name); });
      }
    }
    fair_[root] = owed.empty();
  }

  std::vector<uint32_t> FairStepsOf(uint64_t state) const {
    std::vector<uint32_t> names;
    for (const Edge& edge : graph_.EdgesOf(state)) {
      if (edge.fair) names.push_back(edge.name);
    }
    return names;
  }

  // Whether a loop with this edge is fair to the step: it takes it, or comes where it is not due.
  bool Settles(const Edge& edge, uint32_t name) const {
    return edge.name == name ||
           std::ranges::none_of(graph_.EdgesOf(edge.target),
                                [&](const Edge& next) { return next.fair && next.name == name; });
  }

  // To the nearest wanted edge, which must exist. It stays in the component, if one is given.
  Route ShortestRoute(std::vector<uint64_t> queue, uint64_t component,
                      const std::function<bool(const Edge&)>& wanted) const {
    std::unordered_map<uint64_t, Route::value_type> came_by;
    for (const uint64_t state : queue) came_by[state] = {kNone, nullptr};
    for (size_t i = 0;; ++i) {
      const uint64_t state = queue.at(i);
      for (const Edge& edge : graph_.EdgesOf(state)) {
        if (!Owing(edge.target) || (component != kNone && component_[edge.target] != component))
          continue;
        if (wanted(edge)) {
          Route route = {{state, &edge}};
          while (came_by[route.back().first].second) route.push_back(came_by[route.back().first]);
          return {route.rbegin(), route.rend()};
        }
        if (came_by.try_emplace(edge.target, state, &edge).second) queue.push_back(edge.target);
      }
    }
  }

  std::vector<std::string> FairLoop(uint64_t entry) const {
    std::vector<std::string> loop;
    std::vector<uint32_t> owed = FairStepsOf(entry);
    for (uint64_t state = entry; !owed.empty() || state != entry;) {
      const Route route = ShortestRoute({state}, component_[entry], [&](const Edge& edge) {
        return owed.empty() ? edge.target == entry : Settles(edge, owed.front());
      });
      for (const auto& hop : route) {
        loop.push_back(graph_.NameOf(hop.first, *hop.second));
        std::erase_if(owed, [&](uint32_t name) { return Settles(*hop.second, name); });
        state = hop.second->target;
      }
    }
    return loop;
  }

  const Graph& graph_;
  PropertySet property_;
  std::vector<uint64_t> component_;
  std::vector<uint64_t> order_;
  std::vector<uint8_t> fair_;  // By component.
  uint64_t entered_ = 0;
};

}  // namespace

void Graph::AddState(uint64_t id) {
  states_by_id_.emplace_back(id, nodes_.size());
  nodes_.emplace_back();
}

void Graph::AddEdges(uint64_t first_parent, const Expansion& expansion,
                     PropertySet also_triggered) {
  for (size_t i = 0; i < expansion.parents.size(); ++i) {
    const Expansion::Parent& parent = expansion.parents[i];
    nodes_[first_parent + i] = {parent.failed, parent.triggered | also_triggered, edges_.size(),
                                parent.end - expansion.begin_of(i)};
    for (size_t step = expansion.begin_of(i); step < parent.end; ++step) {
      const StepName& name = expansion.names[step];
      const auto [entry, is_new] = name_numbers_.try_emplace(name.text, names_.size());
      if (is_new) names_.push_back(&entry->first);
      edges_.push_back({expansion.fingerprints[step], entry->second, name.fair});
    }
  }
}

void Graph::Link() {
  std::ranges::sort(states_by_id_);
  for (Edge& edge : edges_) {
    edge.target =
        std::ranges::lower_bound(states_by_id_, std::pair(edge.target, uint64_t{0}))->second;
  }
  states_by_id_ = {};
}

std::optional<Lasso> Graph::FindLasso(size_t property) const {
  return LassoFinder(*this, property).Find();
}

std::string Graph::NameOf(uint64_t from, const Edge& edge) const {
  return NumberedName(*names_[edge.name],
                      std::ranges::count(EdgesOf(from).data(), &edge, edge.name, &Edge::name));
}

}  // namespace dejanet::explore
