#include "scenarios/guests/fields.h"

#include "absl/strings/str_replace.h"

namespace dejanet::guests {

guest::Program Fill(guest::Program program, const std::map<std::string, std::string>& fields) {
  for (std::string& word : program.command) absl::StrReplaceAll(fields, &word);
  for (auto* texts : {&program.environment, &program.files}) {
    for (auto& [name, text] : *texts) absl::StrReplaceAll(fields, &text);
  }
  return program;
}

bool Mentions(const guest::Program& program, const std::string& field) {
  return Fill(program, {{field, ""}}) != program;
}

}  // namespace dejanet::guests
