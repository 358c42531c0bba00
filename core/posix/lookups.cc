#include "dejanet/core/posix/lookups.h"

#include <csignal>
#include <deque>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

namespace dejanet {
namespace {

constexpr int kMostThreads = 16;

// The thread takes none of the process's signals.
bool StartDetached(std::function<void()> body) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool started = true;
  try {
    std::thread(std::move(body)).detach();
  } catch (const std::system_error&) {
    started = false;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started;
}

}  // namespace

struct Lookups::Shared {
  struct Request {
    Socket socket;
    uint64_t serial;
    std::string host;
  };

  // A socket's number is used again, so the serial tells a cancelled request from its successor.
  bool IsWanted(const Request& request) const {
    const auto found = wanted.find(request.socket);
    return found != wanted.end() && found->second == request.serial;
  }

  void Work() {
    std::unique_lock lock(mutex);
    while (!queue.empty()) {
      const Request request = std::move(queue.front());
      queue.pop_front();
      if (!IsWanted(request)) continue;
      lock.unlock();
      std::vector<SocketAddress> addresses = resolver(request.host);
      lock.lock();
      if (!IsWanted(request)) continue;
      answers[request.socket] = std::move(addresses);
      port->Wake();
    }
    --threads;
  }

  Port* port;  // Gone once nothing is wanted.
  Resolver resolver;
  std::mutex mutex;
  std::deque<Request> queue;
  std::map<Socket, uint64_t> wanted;
  std::map<Socket, std::vector<SocketAddress>> answers;
  uint64_t requests = 0;
  int threads = 0;
};

Lookups::Lookups(Port& port, Resolver resolver) : shared_(std::make_shared<Shared>()) {
  shared_->port = &port;
  shared_->resolver = std::move(resolver);
}

Lookups::~Lookups() {
  const std::lock_guard lock(shared_->mutex);
  shared_->wanted.clear();
}

bool Lookups::Start(Socket socket, std::string host) {
  const std::lock_guard lock(shared_->mutex);
  if (shared_->threads < kMostThreads && StartDetached([shared = shared_] { shared->Work(); })) {
    ++shared_->threads;
  }
  if (shared_->threads == 0) return false;
  shared_->wanted[socket] = ++shared_->requests;
  shared_->queue.push_back({socket, shared_->requests, std::move(host)});
  ++unanswered_;
  return true;
}

void Lookups::Cancel(Socket socket) {
  const std::lock_guard lock(shared_->mutex);
  unanswered_ -= shared_->wanted.erase(socket);
  shared_->answers.erase(socket);
}

std::vector<Lookups::Answer> Lookups::TakeAnswers() {
  std::vector<Answer> answers;
  const std::lock_guard lock(shared_->mutex);
  for (auto& [socket, addresses] : shared_->answers) {
    unanswered_ -= shared_->wanted.erase(socket);
    answers.push_back({socket, std::move(addresses)});
  }
  shared_->answers.clear();
  return answers;
}

std::vector<SocketAddress> Lookups::ResolveNow(const std::string& host) const {
  return shared_->resolver(host);
}

}  // namespace dejanet
