// A name server that knows the simulated nodes, and stands in for any that a guest asks.

#ifndef DEJANET_SIM_GUEST_KERNEL_DNS_H_
#define DEJANET_SIM_GUEST_KERNEL_DNS_H_

#include <string>
#include <string_view>

namespace dejanet::shim {

// Empty if it is no query (RFC 1035, section 4.1).
std::string AnswerQuery(std::string_view query);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_DNS_H_
