ENTRY(Reset_Handler)

SECTIONS {
  .text : {
    KEEP(*(.vectors))
    *(.text .text.*)
  } > FLASH

  .rodata : ALIGN(4) {
    *(.rodata .rodata.* .srodata .srodata.*)
    . = ALIGN(4);
    __init_array_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
    __init_array_end = .;
  } > FLASH

  /* Lowest in RAM, so that an overflow runs into no data. */
  .stack (NOLOAD) : ALIGN(16) {
    __stack_limit = .;
    . = ALIGN(. + __stack_size, 16);
    __stack_top = .;
  } > RAM

  .data : ALIGN(8) {
    __data_start = .;
    *(.ramfunc .ramfunc.* .data .data.* .sdata .sdata.*)
    . = ALIGN(8);
    __data_end = .;
  } > RAM AT > FLASH
  __data_load = LOADADDR(.data);

  .bss (NOLOAD) : ALIGN(8) {
    __bss_start = .;
    *(.sbss .sbss.* .bss .bss.* COMMON)
    . = ALIGN(8);
    __bss_end = .;
  } > RAM AT > RAM

  /* Keeps its contents through a reset. */
  .noinit (NOLOAD) : ALIGN(8) {
    *(.noinit .noinit.*)
    . = ALIGN(8);
    __heap_start = .;
  } > RAM
  __heap_end = ORIGIN(RAM) + LENGTH(RAM);

  /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame* .fini_array*) }
}
