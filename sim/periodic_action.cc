#include "dejanet/sim/periodic_action.h"

#include <algorithm>

#include "dejanet/sim/prefetch.h"
#include "dejanet/sim/sim.h"

namespace dejanet {

PeriodicAction::PeriodicAction(Node& node, Duration delay, Duration every, uint64_t count,
                               const void* user)
    : node_(&node), user_(user), every_(every), count_(count) {
  const __int128 length = __int128{every.count()} * (count - 1) + delay.count();
  node.sim().engine().BeginWork(
      Duration(static_cast<int64_t>(std::min<__int128>(length, kForever.count()))));
  Wait(delay);
}

void PeriodicAction::Wait(Duration time) {
  Scheduler& scheduler = node_->sim().engine().scheduler();
  scheduler.ScheduleRegular(*this, After(scheduler.now(), time));
}

void PeriodicAction::OnDue() {
  node_->sim().choices().set_cause({});
  Act(done_++);
  if (done_ < count_) return Wait(every_);
  node_->sim().engine().EndWork();
}

void PeriodicAction::Prefetch(int hops) const {
  node_->Prefetch(hops);
  if (hops == 0) PrefetchBytes(user_, 1);
}

}  // namespace dejanet
