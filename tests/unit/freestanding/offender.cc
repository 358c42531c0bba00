// Uses what firmware lacks, to prove that symbols_test.sh notices.
#include <cstdlib>
#include <ctime>
#include <string_view>

namespace dejanet {

void* UseMalloc() { return std::malloc(1); }
int* UseNew() { return new int; }
std::time_t UseClock() { return std::time(nullptr); }
char UseThrowingCall(std::string_view text) { return text.at(1); }

}  // namespace dejanet
