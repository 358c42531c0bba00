#include "dejanet/model/explore/any_model.h"

#include <limits>
#include <stdexcept>
#include <utility>

namespace dejanet::explore {

void AnyModel::AddProperty(PropertyInfo property) {
  if (properties_.size() == std::numeric_limits<PropertySet>::digits)
    throw std::invalid_argument("a model may have 64 properties at most");
  properties_.push_back(std::move(property));
}

}  // namespace dejanet::explore
