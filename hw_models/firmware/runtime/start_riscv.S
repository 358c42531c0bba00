/* The first instructions. Define Trap_Handler, aligned to four bytes, to replace its default. */

  .section .vectors, "ax"
  .global Reset_Handler
  .type Reset_Handler, @function
Reset_Handler:
  la sp, __stack_top
  la t0, Trap_Handler
  csrw mtvec, t0
  call StartProgram
  .size Reset_Handler, . - Reset_Handler

  .section .text.UnexpectedTrap, "ax"
  .balign 4
  .type UnexpectedTrap, @function
UnexpectedTrap:
  ebreak
  .size UnexpectedTrap, . - UnexpectedTrap
  .weak Trap_Handler
  .set Trap_Handler, UnexpectedTrap

  /* A debugger knows the call by the two uncompressed instructions around it. */
  .section .text.Semihost, "ax"
  .balign 16
  .option norvc
  .global Semihost
  .type Semihost, @function
Semihost:
  slli zero, zero, 0x1f
  ebreak
  srai zero, zero, 7
  ret
  .size Semihost, . - Semihost
