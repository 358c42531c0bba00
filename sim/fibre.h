// A function with a stack of its own, which can pause and be resumed on the same thread.

#ifndef DEJANET_SIM_FIBRE_H_
#define DEJANET_SIM_FIBRE_H_

#include <cstddef>
#include <functional>
#include <memory>

namespace dejanet {

class Fibre {
 public:
  static constexpr size_t kStackSize = 256 << 10;

  explicit Fibre(std::function<void()> body);
  // Unwinds a paused body. If a frame has no unwind tables, as C compiled for size may not, it
  // discards the stack instead and runs no destructors.
  ~Fibre();

  // Runs the body until it pauses or returns.
  void Resume();
  // Only from the body.
  void Pause();

 private:
  struct Contexts;

  std::unique_ptr<Contexts> contexts_;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_FIBRE_H_
