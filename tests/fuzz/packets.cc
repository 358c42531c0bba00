// Any bytes decode safely, no prefix of a packet is taken for one, and what decodes survives a
// round trip.

#include "dejanet/core/base/check.h"
#include "dejanet/core/mqtt/codec.h"
#include "dejanet/core/mqtt/describe.h"
#include "dejanet/testing/fuzz/fuzz.h"

DEJANET_FUZZ(input) {
  using mqtt::Decoded;
  for (const mqtt::Version version : {mqtt::Version::k311, mqtt::Version::k5}) {
    for (const mqtt::Sender sender : {mqtt::Sender::kClient, mqtt::Sender::kServer}) {
      const Decoded decoded = mqtt::Decode(input, version, sender);
      if (decoded.fault || !decoded.complete) continue;
      DEJANET_CHECK(decoded.size <= input.size() && !mqtt::Describe(decoded.packet).empty());
      const Decoded prefix = mqtt::Decode(input.substr(0, decoded.size - 1), version, sender);
      DEJANET_CHECK(!prefix.fault && !prefix.complete);

      Buffer encoded(Heap());
      DEJANET_CHECK(mqtt::Encode(decoded.packet, version, encoded) == Error::kNone);
      DEJANET_CHECK(encoded.size() == mqtt::EncodedSize(decoded.packet, version));
      const Decoded again = mqtt::Decode(encoded.view(), version, sender);
      DEJANET_CHECK(!again.fault && again.complete && again.packet == decoded.packet);
    }
  }
}
