// The types that the families of rules name in their headers. world.h defines them.

#ifndef DEJANET_MODEL_MONITORS_MQTT_FWD_H_
#define DEJANET_MODEL_MONITORS_MQTT_FWD_H_

namespace dejanet::shadow {

struct Context;
struct Link;
struct Party;
struct Session;
struct Socket;
struct World;

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_FWD_H_
