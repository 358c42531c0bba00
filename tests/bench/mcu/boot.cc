// Firmware that exits at once.

int main() { return 0; }
