// N periodic timers on ns-3. Usage: ns3_bench timers N Map|Heap|PriorityQueue|Calendar
#include <ns3/nstime.h>
#include <ns3/object-factory.h>
#include <ns3/simulator.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "tests/bench/peers/meter.h"

namespace dejanet::bench {
namespace {

using ns3::Simulator;

void Fire(const ns3::Time& period) {
  meter.Tick([] { return Simulator::Now().GetSeconds(); });
  Simulator::Schedule(period, &Fire, period);
}

void RunTimers(int timers, const std::string& scheduler) {
  Simulator::SetScheduler(ns3::ObjectFactory("ns3::" + scheduler + "Scheduler"));
  meter.set_warmup(timers);
  // Time values are made inside Run(): before it, ns-3 records each one in a set.
  Simulator::ScheduleNow([timers] {
    for (int i = 0; i < timers; ++i) {
      const ns3::Time period = ns3::MicroSeconds(PeriodMicros(i));
      Simulator::Schedule(period, &Fire, period);
    }
  });
  Simulator::Run();
}

}  // namespace
}  // namespace dejanet::bench

int main(int argc, char** argv) {
  if (argc != 4 || std::string_view(argv[1]) != "timers" || std::atoi(argv[2]) <= 0) {
    std::fputs("Usage: ns3_bench timers N Map|Heap|PriorityQueue|Calendar\n", stderr);
    return 2;
  }
  dejanet::bench::RunTimers(std::atoi(argv[2]), argv[3]);
  return 1;  // The meter ends a good run.
}
