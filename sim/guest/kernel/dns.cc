#include "dejanet/sim/guest/kernel/dns.h"

#include <netinet/in.h>

#include <cerrno>
#include <cstdint>

#include "dejanet/sim/guest/shim/link.h"

namespace dejanet::shim {
namespace {

using namespace std::string_view_literals;  // NOLINT(google-build-using-namespace)

constexpr size_t kHeaderSize = 12;
constexpr std::string_view kAddressOnTheInternet = "\0\1\0\1"sv;  // The type A, of the class IN.
constexpr std::string_view kNameOfTheQuestion = "\xc0\x0c"sv;
constexpr std::string_view kNotToBeKeptAndFourLong = "\0\0\0\0\0\4"sv;

enum Code : uint8_t { kNoError = 0, kServerFailure = 2, kNoSuchName = 3 };

}  // namespace

std::string AnswerQuery(std::string_view query) {
  std::string name;
  size_t end = kHeaderSize;
  for (; end < query.size() && query[end] != 0; end += 1 + static_cast<uint8_t>(query[end])) {
    name.append(name.empty() ? "" : ".")
        .append(query.substr(end + 1, static_cast<uint8_t>(query[end])));
  }
  end += 1 + kAddressOnTheInternet.size();
  if (end > query.size()) return "";
  std::string answer(query.substr(0, end));
  // A name has no record of any other type.
  const Word address = answer.ends_with(kAddressOnTheInternet) ? Ask(Op::kResolve, 0, 0, name) : 0;
  Code code = address < 0 ? kNoSuchName : kNoError;
  if (address == -EAGAIN) code = kServerFailure;
  constexpr uint8_t kIsAnswer = 0x80;
  constexpr uint8_t kCanRecurse = 0x80;
  answer[2] = static_cast<char>(answer[2] | kIsAnswer);
  answer[3] = static_cast<char>(kCanRecurse | code);
  answer.replace(4, 8, address > 0 ? "\0\1\0\1\0\0\0\0"sv : "\0\1\0\0\0\0\0\0"sv);  // The counts.
  if (address <= 0) return answer;
  answer.append(kNameOfTheQuestion).append(kAddressOnTheInternet).append(kNotToBeKeptAndFourLong);
  return answer.append(BytesOf(htonl(static_cast<uint32_t>(address))));
}

}  // namespace dejanet::shim
