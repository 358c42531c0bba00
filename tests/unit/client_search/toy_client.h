// A small MQTT 3.1.1 client in C that takes the search's commands. It leaves resending to nobody.
// Each of its bugs is of a kind that a real library has.

#ifndef DEJANET_TESTS_UNIT_CLIENT_SEARCH_TOY_CLIENT_H_
#define DEJANET_TESTS_UNIT_CLIENT_SEARCH_TOY_CLIENT_H_

#ifdef __cplusplus
extern "C" {
#endif

enum ToyBug {
  kSound,
  kHangsUpOnUnknownPubrel,
  kHangsUpOnRepeatedPublish,
  kStartsAgainAfterShortWrite,
  kNeverFreesPacketIds,
  kDeliversRepeats,
  kCompletesOnWriting,
  kNeverPings,
  kNeverReconnects,
};

void SetToyBug(enum ToyBug chosen);
void ToyMain(void);

#ifdef __cplusplus
}
#endif

#endif  // DEJANET_TESTS_UNIT_CLIENT_SEARCH_TOY_CLIENT_H_
