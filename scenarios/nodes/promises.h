// What dejanet's broker and client promise the monitors, given their settings.

#ifndef DEJANET_SCENARIOS_NODES_PROMISES_H_
#define DEJANET_SCENARIOS_NODES_PROMISES_H_

#include "core/broker/settings.h"
#include "model/monitors/promise.h"
#include "model/specs/promises.h"
#include "scenarios/client_settings.h"

namespace dejanet {

using specs::LimitsOf;
using specs::PromiseOf;

ClientPromise PromiseOf(const ClientSettings& settings);

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_NODES_PROMISES_H_
