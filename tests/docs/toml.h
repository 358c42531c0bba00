// Loads the manual's blocks of TOML, for the tests that snippets.awk writes.

#ifndef DEJANET_TESTS_DOCS_TOML_H_
#define DEJANET_TESTS_DOCS_TOML_H_

#include <string>
#include <string_view>

namespace dejanet::docs {

// `kind` is "scenario", "board" or "replay", and `text` begins on this line of the page. Programs,
// images and SVD files that it names are stood in for. No broker is started or connected to.
void ExpectLoads(std::string_view kind, const std::string& page, int line, const std::string& text);

}  // namespace dejanet::docs

#endif  // DEJANET_TESTS_DOCS_TOML_H_
