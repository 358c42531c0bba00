// Debian has no archive of toml++, so the packaged program compiles the library from its headers.

#define TOML_IMPLEMENTATION
#include <toml++/toml.h>
