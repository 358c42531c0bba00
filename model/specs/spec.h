// A model that `dejanet check` knows by name, with its sizes as parameters.

#ifndef DEJANET_MODEL_SPECS_SPEC_H_
#define DEJANET_MODEL_SPECS_SPEC_H_

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/model/explore/check.h"

namespace dejanet::specs {

struct Parameter {
  std::string name;
  int usual;
  int least;
  int most;
  std::string summary;
};

using Values = std::map<std::string, int>;

struct Spec {
  Values UsualValues() const;

  std::string name;
  std::string summary;
  std::vector<Parameter> parameters;
  // Takes a value within its range for every parameter.
  std::function<std::unique_ptr<explore::AnyModel>(const Values&)> make;
};

template <explore::Model M>
std::unique_ptr<explore::AnyModel> Erase(M model) {
  return std::make_unique<explore::TypedModel<M>>(std::move(model));
}

std::span<const Spec> AllSpecs();
// Null if there is none.
const Spec* FindSpec(const std::string& name);

Spec QuotaSpec();
Spec Qos2CrashSpec();
Spec TakeoverSpec();
Spec BackoffSpec();
Spec LimiterSpec();
Spec TimerSpec();
Spec CloseOrderSpec();

}  // namespace dejanet::specs

#endif  // DEJANET_MODEL_SPECS_SPEC_H_
