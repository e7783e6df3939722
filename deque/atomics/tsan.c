#include "deque/atomics/tsan.h"

#if defined(__x86_64__) && defined(__LP64__) && !defined(TSAN_SEES_ATOMICS)

/* Calls the function on top of the stack with the word below that, and changes no register. */
void filch_tsan_call(void);

__attribute__((naked, used)) void filch_tsan_call(void) {
  __asm__(
      "push %rbp\n"
      "mov %rsp, %rbp\n"
      ".irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
      "push %\\name\n"
      ".endr\n"
      "sub $512, %rsp\n"
      "and $-16, %rsp\n"
      "fxsave64 (%rsp)\n"
      "mov 24(%rbp), %rdi\n"
      "call *16(%rbp)\n"
      "fxrstor64 (%rsp)\n"
      "lea -72(%rbp), %rsp\n"
      ".irp name, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbp\n"
      "pop %\\name\n"
      ".endr\n"
      "ret");
}

#endif
