// Runs a target on the empty input and on each file of its corpus, as a plain test.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <vector>

#include "dejanet/testing/fuzz/fuzz.h"

namespace {

int RunCorpus() {
  dejanet::FuzzOne("");
  const char* corpus = std::getenv("DEJANET_FUZZ_CORPUS");
  if (corpus == nullptr) return 0;
  for (const auto& file : std::filesystem::directory_iterator(corpus)) {
    std::cerr << file.path().string() << "\n";
    std::ifstream in(file.path(), std::ios::binary);
    // Of exactly this size, so that AddressSanitizer sees a read past the end.
    std::vector<char> input(std::filesystem::file_size(file));
    if (!in.read(input.data(), static_cast<std::streamsize>(input.size()))) return 1;
    dejanet::FuzzOne({input.data(), input.size()});
  }
  return 0;
}

}  // namespace

int main() {
  // Bazel fails a test that leaves this file behind, as a target that calls exit(0) would.
  const char* unfinished = std::getenv("TEST_PREMATURE_EXIT_FILE");
  if (unfinished != nullptr) std::ofstream(unfinished).close();
  const int status = RunCorpus();
  if (unfinished != nullptr) std::filesystem::remove(unfinished);
  return status;
}
