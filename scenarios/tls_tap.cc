#include "dejanet/scenarios/tls_tap.h"

#include <string_view>

#include "dejanet/scenarios/tls_keys.h"

namespace dejanet {
namespace {

using Kind = TraceEvent::Kind;

// A record's header has its type, the version and the length of its body.
constexpr size_t kHeaderSize = 5;
constexpr char kAlert = 21;
constexpr char kHandshake = 22;
constexpr char kApplicationData = 23;

}  // namespace

void TlsTap::Consider(const TraceEvent& event) {
  if (!event.bytes.starts_with(kHandshake)) return;
  connections_[event.stream] = {};
  trace_->Add(Like(event, Kind::kTapped));
}

void TlsTap::Follow(const TraceEvent& event) {
  const auto found = connections_.find(event.stream);
  if (found == connections_.end()) return;
  if (event.kind == Kind::kTlsKeys) found->second.keys = event.bytes;
  if (!event.initiator) return;
  if (event.kind == Kind::kRead || event.kind == Kind::kWrite) OpenRecords(event, found->second);
  if (event.kind == Kind::kClose) connections_.erase(found);
}

void TlsTap::OpenRecords(const TraceEvent& event, Tapped& connection) {
  const bool from_client = event.kind == Kind::kWrite;
  std::string& bytes = from_client ? connection.written : connection.read;
  bytes += event.bytes;
  std::string_view rest = bytes;
  while (rest.size() >= kHeaderSize) {
    const size_t size = static_cast<uint8_t>(rest[3]) << 8 | static_cast<uint8_t>(rest[4]);
    if (rest.size() < kHeaderSize + size) break;
    if (rest[0] == kApplicationData) {
      if (connection.keys.empty()) {
        connections_.erase(event.stream);
        return give_up_(event);
      }
      const std::string plain =
          OpenRecord(connection.keys, from_client, rest.substr(kHeaderSize, size));
      const Kind kind = from_client ? Kind::kPlainWrite : Kind::kPlainRead;
      if (!plain.empty()) trace_->Add(Like(event, kind, plain));
    } else if (rest[0] == kAlert && !from_client) {
      trace_->Add(Like(event, Kind::kPlainEnd));
    }
    rest.remove_prefix(kHeaderSize + size);
  }
  bytes.erase(0, bytes.size() - rest.size());
}

}  // namespace dejanet
