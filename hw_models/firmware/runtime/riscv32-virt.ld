/* The start of the board's RAM stands in for a microcontroller's flash. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x80000000, LENGTH = __flash_size
  RAM (rw) : ORIGIN = 0x81000000, LENGTH = __ram_size
}
