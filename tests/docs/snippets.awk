# Usage: awk -v language=cpp|c|toml -f snippets.awk PAGE.md...
# Prints a source file made of the pages' fenced blocks in that language.
#
#   cpp   Give it one page. Its blocks continue one another, and get no include that the page lacks.
#         A namespace keeps them apart from other pages, and makes their main() a plain function.
#   c     The blocks as they are.
#   toml  A test for each block, that it loads. It is a scenario, unless its fence says "toml board"
#         or "toml replay".

function add(line) { body = body line "\n" }

FNR == 1 {
  page = FILENAME
  sub(/.*\/root\//, "", page)
  name = page
  gsub(/[^A-Za-z0-9]/, "_", name)
}

inside && $1 == "```" {
  inside = 0
  if (language == "toml") add(")toml\"); }")
}

inside && language == "cpp" && $1 == "#include" {
  includes = includes $0 "\n"
  add("")
  next
}

inside { add($0) }

$1 == "```" language {
  inside = 1
  if (language == "toml") {
    kind = NF > 1 ? $2 : "scenario"
    add("TEST(Toml, " name "_" FNR ") {")
    add("dejanet::docs::ExpectLoads(\"" kind "\", \"" page "\", " FNR ", R\"toml(")
  } else {
    add("#line " (FNR + 1) " \"" page "\"")
  }
}

END {
  # The other languages are taken from all pages at once, so none at all is a fault of this script.
  if (language != "cpp" && body == "") {
    print "no page has a block of " language >"/dev/stderr"
    exit 1
  }
  if (language == "cpp") body = includes "namespace " name " {\n" body "}\n"
  if (language == "toml") print "#include \"tests/docs/toml.h\"\n#include \"gtest/gtest.h\""
  printf "%s", body
}
