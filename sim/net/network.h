// The simulated network: names and addresses, links, and partitions. Nodes reach each other by
// name, or by the addresses 10.0.0.1, 10.0.0.2 and so on, in order of creation.

#ifndef DEJANET_SIM_NET_NETWORK_H_
#define DEJANET_SIM_NET_NETWORK_H_

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "dejanet/core/port/port.h"
#include "dejanet/sim/link.h"
#include "dejanet/sim/net/host.h"
#include "dejanet/sim/world.h"

namespace dejanet {

class StreamPrefetcher;
class Datagram;
class StreamEnd;

class Network {
 public:
  explicit Network(World& world);
  ~Network();

  // Links apply to connections made afterwards. A connection takes the link of the node that made
  // it, or else of the node that accepted it, or else the default. One of a node with
  // itself takes none.
  void SetDefaultLink(const LinkOptions& link);
  void SetLink(Host& host, const LinkOptions& link);

  // Stops everything from `from` to `to`, where null means every other host, until the matching
  // Mend() or Heal(). Streams deliver what was held up once it is mended.
  void Cut(Host* from, Host* to) { ChangeCut(from, to, 1); }
  void Mend(Host* from, Host* to) { ChangeCut(from, to, -1); }
  // Mends every cut, and resets each connection that is half-open.
  void Heal();

  static Address AddressOf(NodeIndex node, uint16_t port);
  Host* Find(const Address& address) const;
  Host* Find(std::string_view name) const;
  // The most streams that were open at once, and those that have an end open now.
  size_t stream_count() const { return stream_count_; }
  size_t open_stream_count() const { return stream_count_ - idle_streams_.size(); }

  // The rest is for hosts and their sockets.
  NodeIndex Attach(Host& host);
  Host* Resolve(Host& asker, std::string_view name) const;
  bool LookupFails(Host& asker);
  const LinkOptions& LinkBetween(const Host& from, const Host* to) const;
  bool has_obstacles() const { return obstacles_ != 0; }
  bool CanReach(const Host& from, const Host& to) const {
    return !has_obstacles() || !IsObstructed(from, to);
  }
  void AddObstacles(int count) { obstacles_ += count; }
  // Has `end` wait until its peer can reach it.
  void Hold(StreamEnd& end);
  // An obstacle is gone: a cut as in Cut(), or with a null `from` also the loss of `to`'s power.
  void Release(const Host* from, const Host* to);
  Duration DrawLateness(const Host& from, NodeIndex to, const LinkOptions& link);
  uint64_t DrawLosses(const Host& from, NodeIndex to, const LinkOptions& link, uint64_t most);
  size_t backlog_limit() const { return 4096 + 2 * hosts_.size(); }
  StreamEnd& Connect(Host& from, Host* to, std::string_view name, uint16_t port);
  void Recycle(uint32_t stream) { idle_streams_.push_back(stream); }
  Datagram& TakeDatagram();
  void Recycle(Datagram& datagram) { idle_datagrams_.push_back(&datagram); }
  const StreamPrefetcher* prefetcher() const { return prefetcher_; }
  void set_prefetcher(const StreamPrefetcher* prefetcher) { prefetcher_ = prefetcher; }
  // Shared, since only one node polls at a time.
  std::vector<Readiness>& readiness_report() { return readiness_report_; }

 private:
  struct Tables;
  struct Waiter;

  void ChangeCut(Host* from, Host* to, int change);
  bool IsObstructed(const Host& from, const Host& to) const;
  void Wait(const Waiter& waiter);
  void Retry(const std::vector<Waiter>& waiters);
  const LinkOptions* Keep(const LinkOptions& link);

  World* world_;
  int64_t obstacles_ = 0;  // Cuts, and hosts without power.
  std::vector<Readiness> readiness_report_;
  std::unique_ptr<Tables> tables_;
  const LinkOptions* default_link_;
  std::vector<Host*> hosts_;
  size_t stream_count_ = 0;
  std::vector<uint32_t> idle_streams_;
  std::vector<Datagram*> idle_datagrams_;
  const StreamPrefetcher* prefetcher_ = nullptr;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_NET_NETWORK_H_
