/* A program may define any of the library's names for itself. */
#define LIBC __attribute__((weak))

/* The body of a variadic function: returns the call, which may use `list`. */
#define WITH_LIST(last, call) \
    __builtin_va_list list;   \
    __builtin_va_start(list, last); \
    return call
