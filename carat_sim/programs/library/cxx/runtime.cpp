// What libc++abi leaves to the platform: operator new, and the two phases of unwinding.
// The simulator walks the frames. Whether a catch matches is decided here, by the type's own code.
#include <cstdlib>
#include <exception>
#include <new>

#include "cxa_exception.h"
#include "private_typeinfo.h"

using namespace __cxxabiv1;

struct Clause {
    long depth, index;  // where the search has got to
    long selector;
    const __shim_type_info *type;  // null catches everything
};

extern "C" {
int __sim_next_clause(Clause *);
[[noreturn]] void __sim_unwind(void *exception, long depth, long selector);
void __sim_uncaught(const char *type, const char *what);

_Unwind_Reason_Code _Unwind_RaiseException(_Unwind_Exception *unwinding) {
    auto *header = reinterpret_cast<__cxa_exception *>(unwinding + 1) - 1;
    void *thrown = __getExceptionClass(unwinding) == kOurDependentExceptionClass
                       ? reinterpret_cast<__cxa_dependent_exception *>(header)->primaryException
                       : unwinding + 1;
    auto *type = static_cast<const __shim_type_info *>(header->exceptionType);
    for (Clause clause{-1, 0, 0, nullptr}; __sim_next_clause(&clause);) {
        header->adjustedPtr = thrown;
        if (!clause.type || clause.type->can_catch(type, header->adjustedPtr))
            __sim_unwind(unwinding, clause.depth, clause.selector);
    }
    bool is_standard = static_cast<const __shim_type_info &>(typeid(std::exception)).can_catch(type, thrown);
    __sim_uncaught(type->name(), is_standard ? static_cast<std::exception *>(thrown)->what() : "");
    return _URC_END_OF_STACK;
}

void _Unwind_DeleteException(_Unwind_Exception *unwinding) {
    if (unwinding->exception_cleanup) unwinding->exception_cleanup(_URC_FOREIGN_EXCEPTION_CAUGHT, unwinding);
}
}

#define REPLACEABLE __attribute__((weak))
using std::align_val_t, std::nothrow_t, std::size_t;

REPLACEABLE void *operator new(size_t size, align_val_t align) {
    void *block;
    while (!(block = std::aligned_alloc(static_cast<size_t>(align), size))) {
        std::new_handler handler = std::get_new_handler();
        if (!handler) throw std::bad_alloc();
        handler();
    }
    return block;
}

REPLACEABLE void *operator new(size_t size) {
    void *block = std::malloc(size);
    return block ? block : operator new(size, align_val_t{16});
}

#define OTHER_FORMS(PARAMETER, ARGUMENT)                                                                    \
    REPLACEABLE void *operator new[](size_t size PARAMETER) { return operator new(size ARGUMENT); }         \
    REPLACEABLE void *operator new(size_t size PARAMETER, const nothrow_t &) noexcept try {                 \
        return operator new(size ARGUMENT);                                                                 \
    } catch (...) { return nullptr; }                                                                       \
    REPLACEABLE void *operator new[](size_t size PARAMETER, const nothrow_t &) noexcept try {               \
        return operator new[](size ARGUMENT);                                                               \
    } catch (...) { return nullptr; }                                                                       \
    REPLACEABLE void operator delete(void *p PARAMETER) noexcept { std::free(p); }                          \
    REPLACEABLE void operator delete[](void *p PARAMETER) noexcept { operator delete(p ARGUMENT); }         \
    REPLACEABLE void operator delete(void *p, size_t PARAMETER) noexcept { operator delete(p ARGUMENT); }   \
    REPLACEABLE void operator delete[](void *p, size_t PARAMETER) noexcept { operator delete[](p ARGUMENT); } \
    REPLACEABLE void operator delete(void *p PARAMETER, const nothrow_t &) noexcept { operator delete(p ARGUMENT); } \
    REPLACEABLE void operator delete[](void *p PARAMETER, const nothrow_t &) noexcept { operator delete[](p ARGUMENT); }
#define COMMA ,
OTHER_FORMS(, )
OTHER_FORMS(COMMA align_val_t align, COMMA align)
