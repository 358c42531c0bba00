// The TOML reader, under the names that the scenario file's readers use.

#ifndef DEJANET_SCENARIOS_FILE_TOML_READER_H_
#define DEJANET_SCENARIOS_FILE_TOML_READER_H_

#include "sim/config/toml_reader.h"

namespace dejanet::scenario {

using config::Document;
using config::Quote;
using config::Suggest;
using config::Table;
using config::Value;
using config::Words;

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_TOML_READER_H_
