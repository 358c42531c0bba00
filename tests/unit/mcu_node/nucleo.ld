ENTRY(Reset_Handler)

SECTIONS {
  .text 0x08000000 : { KEEP(*(.vectors)) *(.text* .rodata*) }
  .noinit 0x20000000 (NOLOAD) : { *(.bss*) }
}
