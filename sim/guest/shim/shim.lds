/* The shim is a static program at a fixed address, so that the pointers in its state hold in every
   process of a guest. entry.h and mailbox.h have the same numbers. */
ENTRY(dejanet_start)
PHDRS { text PT_LOAD FILEHDR PHDRS FLAGS(5); state PT_LOAD FLAGS(6); stack PT_GNU_STACK FLAGS(6); }
SECTIONS {
  . = 0x40001000;
  .text : { KEEP(*(.text.dejanet_entry)) *(.text .text.*) } :text
  dejanet_text_end = .;
  .rodata : { *(.rodata .rodata.* .data.rel.ro .data.rel.ro.* .got .got.plt) } :text
  .eh_frame : { *(.eh_frame) } :text
  . = ALIGN(4096);
  dejanet_state = .;
  .data : { *(.data .data.*) } :state
  .bss : {
    *(.bss .bss.*)
    . = ALIGN(4096);
    dejanet_heap = .;
    . += 0x10000000 - (ABSOLUTE(.) - ABSOLUTE(dejanet_state));
  } :state
  .init_array : { KEEP(*(.init_array .init_array.*)) }
  ASSERT(SIZEOF(.init_array) == 0, "nothing would run the constructor of a global")
  /DISCARD/ : { *(.note.*) }
}
