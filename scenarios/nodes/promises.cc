#include "dejanet/scenarios/nodes/promises.h"

namespace dejanet {

ClientPromise PromiseOf(const ClientSettings& settings) {
  return {.conduct = Conduct::kDejanet,
          .durability = settings.persistence ? Durability::kBeforeAcknowledging : Durability::kNone,
          .window = specs::WindowOf(settings),
          .backoff = specs::CurveOf(settings.backoff)};
}

}  // namespace dejanet
