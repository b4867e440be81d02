// What unwinds the whole of a thread's stack. Only catch (...) sees it.
#include <unwind.h>

constexpr unsigned long FORCED_UNWIND = 1; // as an exception's class

struct ForcedUnwind {
    _Unwind_Exception header;
    void (*finish)(); // called once no frame is left to clean up
};
