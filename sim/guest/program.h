// A Linux program and what it starts with.

#ifndef DEJANET_SIM_GUEST_PROGRAM_H_
#define DEJANET_SIM_GUEST_PROGRAM_H_

#include <map>
#include <string>
#include <vector>

namespace dejanet::guest {

struct Program {
  // The first word is a path, or a name to find on PATH.
  std::vector<std::string> command;
  // Nothing of the caller's environment is passed on.
  std::map<std::string, std::string> environment;
  // What its working folder holds at first, by relative path.
  std::map<std::string, std::string> files;

  bool operator==(const Program&) const = default;
};

}  // namespace dejanet::guest

#endif  // DEJANET_SIM_GUEST_PROGRAM_H_
