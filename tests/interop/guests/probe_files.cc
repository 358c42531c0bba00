// Probes that keep their state in files, with more or less care.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "tests/interop/guests/probe.h"

namespace {

void Save() {
  std::string state;
  std::ifstream("state") >> state;
  Say("found " + state);
  const bool renames = argument.ends_with("rename") || argument == "sync-all";
  const int file = open(renames ? "next" : "state",
                        O_RDWR | O_CREAT | (argument == "o-sync" ? O_SYNC : 0), S_IRWXU);
  if (argument == "map" || argument == "msync") {
    void* bytes = mmap(nullptr, 3, PROT_WRITE, MAP_SHARED, file, 0);
    std::string("new").copy(static_cast<char*>(bytes), 3);
    if (argument == "msync") msync(bytes, 3, MS_SYNC);
  } else {
    dprintf(file, "new");
  }
  if (argument.starts_with("sync")) fsync(file);
  if (renames) std::rename("next", "state");
  if (argument == "sync-all") fsync(open(".", O_RDONLY));
  pause();
}

void Log() {
  for (const char* name : {"c", "a", "b"}) close(creat(name, S_IRWXU));
  const int file = open("log", O_WRONLY | O_CREAT | O_APPEND, S_IRWXU);
  for (int i = 0; i < 3; ++i) {
    sleep(1);
    struct stat facts{};
    Say(Outcome(write(file, "x", 1) < 0 || stat("log", &facts) < 0 ? -1 : facts.st_mtime));
  }
  std::string names;
  for (const auto& entry : std::filesystem::directory_iterator("."))
    names += " " + entry.path().filename().string();
  Say(names.substr(1));
}

const bool kAdded = AddProbes({{"save", Save}, {"log", Log}});

}  // namespace
