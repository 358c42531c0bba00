#include "dejanet/model/invariants/checkers.h"

#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "dejanet/core/base/check.h"
#include "dejanet/model/monitors/close_order_monitor.h"
#include "dejanet/model/monitors/mqtt/backoff.h"

namespace dejanet {
namespace {

constexpr Rule kQuotaExceeded{"quota-exceeded", "", "A quota grants nothing beyond its limits."};
constexpr Rule kQuotaLeak{"quota-leak", "", "A quota grants what it has room for."};
constexpr Rule kEventAfterError{"event-after-error", "",
                                "Only CLOSE follows a connection's ERROR."};
constexpr std::array kRules{&kQuotaExceeded, &kQuotaLeak, &kEventAfterError};

}  // namespace

std::span<const Rule* const> Checker::Rules() { return kRules; }

void Checker::Broken(const Rule& rule, std::string detail) {
  if (!breach_) breach_ = {std::string(rule.name), std::move(detail)};
}

void QuotaChecker::Asked(uint64_t size, bool granted) {
  const bool bytes_fit = policy_.bytes == QuotaPolicy::Bytes::kMustFit
                             ? bytes_ + size <= policy_.max_bytes
                             : bytes_ < policy_.max_bytes;
  const bool room = (policy_.max_count == 0 || count_ < policy_.max_count) &&
                    (policy_.max_bytes == 0 || bytes_fit);
  if (granted != room) {
    Broken(granted ? kQuotaExceeded : kQuotaLeak,
           absl::StrCat("the quota ", granted ? "granted " : "refused ", size,
                        " bytes while it held ", count_, " with ", bytes_, " bytes in all"));
  }
  count_ += granted ? 1 : 0;
  bytes_ += granted ? size : 0;
}

void QuotaChecker::Released(uint64_t size) {
  DEJANET_CHECK(count_ > 0 && bytes_ >= size);
  --count_;
  bytes_ -= size;
}

void TimerChecker::Polled(Time now, std::span<const uint32_t> fired) {
  monitor_.Polled(now, /*punctual=*/false, *this);
  for (const uint32_t timer : fired) monitor_.Fired(timer, *this);
  monitor_.PollEnded(*this);
}

void CloseOrderChecker::Delivered(uint32_t connection, Event event) {
  const std::string name = absl::StrCat("connection ", connection);
  if (event == Event::kOpen && open_.try_emplace(connection).second) return;
  const auto open = open_.find(connection);
  if (open == open_.end()) {
    return Broken(kCloseOnceAndLast, name + (event == Event::kClose ? " got CLOSE twice"
                                                                    : " got an event after CLOSE"));
  }
  if (event == Event::kClose) {
    open_.erase(open);
  } else if (open->second.failed && !policy_.events_after_error) {
    Broken(kEventAfterError, name + " got another event between ERROR and CLOSE");
  } else if (event == Event::kError) {
    open->second.failed = true;
    open->second.ended |= policy_.error_closes;
  }
}

void CloseOrderChecker::Ended(uint32_t connection) {
  if (const auto open = open_.find(connection); open != open_.end()) open->second.ended = true;
}

void CloseOrderChecker::Polled() {
  for (const auto& [connection, open] : open_) {
    if (open.ended)
      Broken(kCloseOnceAndLast,
             absl::StrCat("connection ", connection, " ended, but got no CLOSE"));
  }
}

BackoffChecker::BackoffChecker(const BackoffPromise& policy)
    : policy_(policy), check_(std::make_unique<shadow::BackoffCheck>()) {}

BackoffChecker::~BackoffChecker() = default;

void BackoffChecker::Waits(Duration wait) {
  const std::string name = "it";
  check_->AttemptEnded(Time(), policy_);
  check_->AttemptStarted({name, Time(wait), *this}, policy_, /*slack=*/policy_.blur);
}

void BackoffChecker::Succeeded() { check_->ConnackRead(/*accepted=*/true); }

}  // namespace dejanet
