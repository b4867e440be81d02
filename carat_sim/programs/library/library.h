/* A program may define any of the library's names for itself. */
#define LIBC __attribute__((weak))
