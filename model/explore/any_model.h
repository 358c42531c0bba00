// A model without its types, which is all that the search sees. It works on lists of states, so a
// virtual call is paid once for hundreds of them. check.h makes one from a user's model.

#ifndef DEJANET_MODEL_EXPLORE_ANY_MODEL_H_
#define DEJANET_MODEL_EXPLORE_ANY_MODEL_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/model/explore/properties.h"
#include "dejanet/model/explore/steps.h"

namespace dejanet::explore {

class StateList {
 public:
  virtual ~StateList() = default;
  virtual size_t size() const = 0;
  // Appends these states of `other`, by moving them.
  virtual void Take(StateList& other, std::span<const uint32_t> indexes) = 0;
  virtual void Clear() = 0;
};

// One bit for each property, in the order that the model gave them.
using PropertySet = uint64_t;

class PartStore;

struct Request {
  PartStore* parts = nullptr;  // Where the states keep theirs.
  PropertySet properties = ~PropertySet{0};
  bool names = false;
  bool encodings = false;
  bool symmetry = false;
  bool partial_order = false;
};

// Some states' successors, and what is known of both.
struct Expansion {
  struct Parent {
    PropertySet failed = 0;     // An AtRest() property can fail only at rest.
    PropertySet triggered = 0;  // Of LeadsTo() properties.
    uint32_t end = 0;           // Its successors end here, and begin where the previous ones end.
  };

  uint32_t begin_of(size_t parent) const { return parent == 0 ? 0 : parents[parent - 1].end; }
  std::string_view encoding(size_t i) const {
    const size_t begin = i == 0 ? 0 : encoding_ends[i - 1];
    return std::string_view(encodings).substr(begin, encoding_ends[i] - begin);
  }

  std::vector<Parent> parents;
  std::unique_ptr<StateList> successors;
  std::vector<uint64_t> fingerprints;
  // On request.
  std::vector<StepName> names;
  std::string encodings;
  std::vector<size_t> encoding_ends;
};

class AnyModel {
 public:
  struct PropertyInfo {
    PropertyKind kind;
    std::string name;
  };

  virtual ~AnyModel() = default;

  virtual std::unique_ptr<StateList> NewList() const = 0;
  // The initial states, as the successors of no parent.
  virtual void Begin(const Request& request, Expansion& out) const = 0;
  // A state that fails an Always() property gets no successors.
  virtual void Expand(const StateList& states, const Request& request, Expansion& out) const = 0;
  // Both are about the list's first state.
  virtual Facts Describe(const StateList& states) const = 0;
  virtual Breach Explain(size_t property, const StateList& states) const = 0;

  const std::vector<PropertyInfo>& properties() const { return properties_; }
  PropertySet PropertiesOf(PropertyKind kind) const {
    PropertySet set = 0;
    for (size_t i = 0; i < properties_.size(); ++i)
      set |= PropertySet{properties_[i].kind == kind} << i;
    return set;
  }
  PropertySet safety() const {
    return PropertiesOf(PropertyKind::kAlways) | PropertiesOf(PropertyKind::kAtRest);
  }
  PropertySet liveness() const {
    return PropertiesOf(PropertyKind::kEventually) | PropertiesOf(PropertyKind::kLeadsTo);
  }
  virtual bool has_symmetry() const = 0;
  // Whether a state is a few bytes, and so is best handled in long lists.
  virtual bool has_small_states() const = 0;

 protected:
  void AddProperty(PropertyInfo property);

 private:
  std::vector<PropertyInfo> properties_;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_ANY_MODEL_H_
