/* The vector table, with CMSIS's names. Define a handler to replace its default. */

  .syntax unified
  .thumb

  .macro vector name
  .weak \name
  .thumb_set \name, UnexpectedException
  .word \name
  .endm

  .section .vectors, "a"
  .word __stack_top
  .word Reset_Handler
  .irp name, NMI, HardFault, MemManage, BusFault, UsageFault
  vector \name\()_Handler
  .endr
  .word 0, 0, 0, 0
  vector SVC_Handler
  vector DebugMon_Handler
  .word 0
  vector PendSV_Handler
  vector SysTick_Handler
  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
  vector Interrupt\n\()_Handler
  .endr

  .macro function name
  .section .text.\name, "ax"
  .global \name
  .type \name, %function
\name:
  .endm

  function Reset_Handler
#ifdef __ARM_FP
  /* CPACR: the FPU is off after a reset. */
  movw r0, #0xED88
  movt r0, #0xE000
  mov r1, #0xF << 20
  str r1, [r0]
  dsb
  isb
#endif
  bl StartProgram
  .size Reset_Handler, . - Reset_Handler

  function UnexpectedException
  udf #255
  .size UnexpectedException, . - UnexpectedException

  function Semihost
  bkpt 0xAB
  bx lr
  .size Semihost, . - Semihost
