// As with glibc, a thread that exits or is cancelled unwinds its stack, and so runs destructors.
// These replace the functions of threads.c and cancellation.c, in a C++ program that calls either.
#include <cstdlib>
#include <pthread.h>
#include <unwind.h>

#include "forced.h"

extern "C" {
int __sim_cancel(pthread_t thread, void (*entry)());
void __sim_run_cleanups();
[[noreturn]] void __sim_finish_thread(void *result);
}

static thread_local void *result_of_thread;

static void finish() {
    __sim_finish_thread(result_of_thread);
}

// A catch (...) has ended without throwing it on.
static void was_swallowed(_Unwind_Reason_Code, _Unwind_Exception *) {
    std::abort();
}

void pthread_exit(void *result) {
    static thread_local ForcedUnwind forced;
    forced.header.exception_class = FORCED_UNWIND;
    forced.header.exception_cleanup = was_swallowed;
    forced.finish = finish;
    result_of_thread = result;
    __sim_run_cleanups(); // first, since they are kept in the frames
    _Unwind_RaiseException(&forced.header);
    std::abort();
}

int pthread_cancel(pthread_t thread) {
    return __sim_cancel(thread, [] { pthread_exit(PTHREAD_CANCELED); });
}
