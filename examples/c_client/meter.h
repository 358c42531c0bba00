// A meter's main loop, in C.

#ifndef DEJANET_EXAMPLES_C_CLIENT_METER_H_
#define DEJANET_EXAMPLES_C_CLIENT_METER_H_

#ifdef __cplusplus
extern "C" {
#endif

// Publishes a reading a second until `*delivered`, which stands for a word of flash, is `count`.
void meter_main(int* delivered, int count);

#ifdef __cplusplus
}
#endif

#endif  // DEJANET_EXAMPLES_C_CLIENT_METER_H_
