// The state graph, which is kept only for Eventually() and LeadsTo(), and the search in it for a
// fair run that never comes to its goal.

#ifndef DEJANET_MODEL_EXPLORE_GRAPH_H_
#define DEJANET_MODEL_EXPLORE_GRAPH_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "dejanet/model/explore/any_model.h"

namespace dejanet::explore {

struct Lasso {
  uint64_t origin = 0;  // The state from which the goal is owed.
  std::vector<std::string> stem;
  std::vector<std::string> loop;
};

class Graph {
 public:
  struct Edge {
    uint64_t target;  // An id until Link(), and then a state's number.
    uint32_t name;
    bool fair;
  };
  struct Node {
    PropertySet failed = 0;  // Zero until it is examined, so no lasso passes through it.
    PropertySet triggered = 0;
    size_t first_edge = 0;
    size_t edge_count = 0;
  };

  // States are numbered in the order that they are added.
  void AddState(uint64_t id);
  // The expansion's fingerprints are taken as ids.
  void AddEdges(uint64_t first_parent, const Expansion& expansion, PropertySet also_triggered);
  // Once, after the last of both.
  void Link();

  std::optional<Lasso> FindLasso(size_t property) const;

  size_t size() const { return nodes_.size(); }
  const Node& node(uint64_t state) const { return nodes_[state]; }
  std::span<const Edge> EdgesOf(uint64_t state) const {
    return std::span(edges_).subspan(nodes_[state].first_edge, nodes_[state].edge_count);
  }
  // As a Path names it.
  std::string NameOf(uint64_t from, const Edge& edge) const;

 private:
  std::vector<Node> nodes_;
  std::vector<Edge> edges_;
  std::vector<std::pair<uint64_t, uint64_t>> states_by_id_;
  std::unordered_map<std::string, uint32_t> name_numbers_;
  std::vector<const std::string*> names_;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_GRAPH_H_
