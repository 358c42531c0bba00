#include "dejanet/cli/main.h"

int main(int argc, char** argv) { return dejanet::Main(argc, argv); }
