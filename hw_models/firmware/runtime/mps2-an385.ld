/* The board's first SSRAM stands in for a microcontroller's flash. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = __flash_size
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = __ram_size
}
