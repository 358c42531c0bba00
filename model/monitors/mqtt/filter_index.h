// Finds the subscriptions whose filters match a topic, at a cost that does not depend on how many
// others there are. It is a trie whose nodes are named by the fingerprint of their path.

#ifndef DEJANET_MODEL_MONITORS_MQTT_FILTER_INDEX_H_
#define DEJANET_MODEL_MONITORS_MQTT_FILTER_INDEX_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "dejanet/model/monitors/mqtt/containers.h"

namespace dejanet::shadow {

class FilterIndex {
 public:
  void Add(std::string_view filter, uint32_t subscription);
  void Remove(std::string_view filter, uint32_t subscription);

  // Appends to `found`.
  void Match(std::string_view topic, std::vector<uint32_t>& found);

 private:
  enum Edge : uint8_t { kLiteral, kOneLevel, kAllLevels };

  struct Node {
    std::vector<uint32_t> subscriptions;
    uint32_t filters_through[3] = {};  // By the kind of their next level.
  };
  struct Cursor {
    uint64_t path;
    const Node* node;
  };

  static Edge EdgeOf(std::string_view level);
  static uint64_t Follow(uint64_t path, std::string_view level);
  void Prune(uint64_t path);
  void Collect(uint64_t path, std::vector<uint32_t>& found) const;

  KeyTable<Node> nodes_;
  std::vector<uint32_t> places_;  // Each subscription's index within its node.
  std::vector<Cursor> cursors_;   // Scratch.
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_FILTER_INDEX_H_
