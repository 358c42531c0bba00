// What dejanet's broker and client promise the monitors, given their settings.

#ifndef DEJANET_SCENARIOS_NODES_PROMISES_H_
#define DEJANET_SCENARIOS_NODES_PROMISES_H_

#include "dejanet/core/broker/settings.h"
#include "dejanet/model/monitors/promise.h"
#include "dejanet/model/specs/promises.h"
#include "dejanet/scenarios/client_settings.h"

namespace dejanet {

using specs::LimitsOf;
using specs::PromiseOf;

ClientPromise PromiseOf(const ClientSettings& settings);

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_NODES_PROMISES_H_
