// Joins a target to libFuzzer. Under `bazel run`, new inputs and crashes go to the caller's
// dejanet-out/fuzz/NAME, and relative paths mean the caller's folder.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "dejanet/testing/fuzz/fuzz.h"

namespace {

namespace fs = std::filesystem;

std::vector<std::string> Arguments(const std::vector<std::string>& given, const fs::path& caller) {
  const fs::path out = caller / "dejanet-out/fuzz" / fs::path(given[0]).filename();
  fs::create_directories(out / "corpus");
  std::vector<std::string> arguments = {given[0], "-artifact_prefix=" + (out / "").string(),
                                        "-timeout=20"};
  bool has_inputs = false;
  for (size_t i = 1; i < given.size(); ++i) {
    const bool is_flag = given[i].starts_with('-');
    arguments.push_back(is_flag ? given[i] : (caller / given[i]).string());
    has_inputs = has_inputs || !is_flag;
  }
  if (has_inputs) return arguments;
  arguments.push_back(out / "corpus");
  const char* corpus = std::getenv("DEJANET_FUZZ_CORPUS");
  if (corpus != nullptr) arguments.emplace_back(corpus);
  return arguments;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const char* caller = std::getenv("BUILD_WORKING_DIRECTORY");
  if (caller == nullptr) return 0;
  static std::vector<std::string> arguments = Arguments({*argv, *argv + *argc}, caller);
  unsetenv("BUILD_WORKING_DIRECTORY");  // libFuzzer's own child processes get these arguments.
  static std::vector<char*> pointers(arguments.size() + 1);
  std::transform(arguments.begin(), arguments.end(), pointers.begin(),
                 [](std::string& text) { return text.data(); });
  *argc = static_cast<int>(arguments.size());
  *argv = pointers.data();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  dejanet::FuzzOne({reinterpret_cast<const char*>(data), size});
  return 0;
}
