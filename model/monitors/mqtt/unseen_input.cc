#include "dejanet/model/monitors/mqtt/unseen_input.h"

#include <algorithm>
#include <cstddef>

#include "dejanet/model/monitors/mqtt/world.h"

namespace dejanet::shadow {
namespace {

// Of all streams together. Each PUBLISH that the broker writes is looked for in them.
constexpr size_t kMostBytes = 16384;
constexpr size_t kNotFound = std::string_view::npos;

// Whether `text` occurs as MQTT writes a string: after its length in two bytes.
bool HasString(std::string_view bytes, std::string_view text) {
  for (size_t at = bytes.find(text, 2); at != kNotFound; at = bytes.find(text, at + 1)) {
    const size_t length =
        size_t{static_cast<uint8_t>(bytes[at - 2])} << 8 | static_cast<uint8_t>(bytes[at - 1]);
    if (length == text.size()) return true;
  }
  return false;
}

bool OpensTlsOrWebSocket(std::string_view bytes) {
  return bytes.starts_with("\x16\x03") || bytes.starts_with("GET ");
}

}  // namespace

void UnseenInput::Read(const Context& broker, uint32_t socket, std::string_view bytes) {
  SharedCheck& shared = broker.broker().shared;
  shared.ForgetExpected(broker);
  if (opaque_) return;
  auto stream = std::ranges::find(streams_, socket, &Stream::socket);
  if (stream == streams_.end()) {
    const bool has_aliases = broker.world.sockets[socket].in.has_aliases();
    stream = streams_.insert(stream, {.socket = socket, .has_aliases = has_aliases});
  }
  stream->bytes += bytes;
  size_t total = 0;
  for (const Stream& each : streams_) total += each.bytes.size();
  opaque_ = total > kMostBytes || OpensTlsOrWebSocket(stream->bytes);
  if (opaque_ || stream->bytes.find("$share/") != kNotFound) shared.MayHaveUnseenMembers();
  if (opaque_) streams_.clear();
}

void UnseenInput::SocketClosed(uint32_t socket) {
  const auto stream = std::ranges::find(streams_, socket, &Stream::socket);
  if (stream != streams_.end()) stream->socket = kNone;
}

bool UnseenInput::MayName(std::string_view client_id) const {
  return opaque_ || std::ranges::any_of(streams_, [&](const Stream& stream) {
           return HasString(stream.bytes, client_id);
         });
}

bool UnseenInput::Spells(std::string_view topic, std::string_view payload) const {
  return opaque_ || std::ranges::any_of(streams_, [&](const Stream& stream) {
           return (stream.has_aliases || HasString(stream.bytes, topic)) &&
                  stream.bytes.find(payload) != kNotFound;
         });
}

void UnseenInput::Encode(StateEncoder& out) const {
  out.Add(opaque_, streams_.size());
  for (const Stream& stream : streams_)
    out.Add(stream.bytes, stream.socket + 1, stream.has_aliases);
}

}  // namespace dejanet::shadow
