/* The board's first SSRAM stands in for a microcontroller's flash. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x10000000, LENGTH = __flash_size
  RAM (rw) : ORIGIN = 0x38000000, LENGTH = __ram_size
}
