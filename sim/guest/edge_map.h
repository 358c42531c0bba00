// Where an instrumented guest (edges.h) marks the edges of its code that it has run. It is C, and
// includes nothing, since a guest's every source may include it first.

#ifndef DEJANET_SIM_GUEST_EDGE_MAP_H_
#define DEJANET_SIM_GUEST_EDGE_MAP_H_

// NOLINTBEGIN(readability-identifier-naming, performance-enum-size): C has no namespaces.

enum {
  DEJANET_EDGE_BITS = 17,
  // A system call that gives the map's address. Linux has none of this number.
  DEJANET_FIND_EDGE_MAP = 11000
};

struct dejanet_edge_map {
  unsigned char wanted;  // Set by the simulator.
  unsigned char used;    // Set with any of `taken`.
  unsigned char taken[1 << DEJANET_EDGE_BITS];
};

// NOLINTEND(readability-identifier-naming, performance-enum-size)

#endif  // DEJANET_SIM_GUEST_EDGE_MAP_H_
