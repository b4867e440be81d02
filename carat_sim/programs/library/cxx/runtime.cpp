// What libc++abi leaves to the platform: operator new, and the two phases of unwinding.
// The simulator walks the frames. Whether a catch matches is decided here, by the type's own code.
#include <cstdlib>
#include <exception>
#include <cxxabi.h>
#include <new>

#include "cxa_exception.h"
#include "forced.h"
#include "private_typeinfo.h"

using namespace __cxxabiv1;

struct Clause {
    long depth, index;  // where the search has got to
    long selector;
    const __shim_type_info *type;  // null catches everything
};

using Type = const __shim_type_info;

extern "C" {
int __sim_next_clause(Clause *, bool knows_filters);
Type *__sim_allowed_type(long depth, long clause, long index);
[[noreturn]] void __sim_unwind(void *exception, long depth, long selector);
[[noreturn]] void __sim_unwind_all(void *exception, void (*finish)());
void __sim_uncaught(const char *type, const char *what);

// The types that a dynamic exception specification lists, and then a null one.
static Type **allowed_by(const Clause &clause) {
    long count = 0;
    while (__sim_allowed_type(clause.depth, clause.index - 1, count)) count++;
    auto types = static_cast<Type **>(std::malloc((count + 1) * sizeof(Type *)));
    for (long i = 0; i <= count; i++) types[i] = __sim_allowed_type(clause.depth, clause.index - 1, i);
    return types;
}

static bool allows(Type **types, const std::type_info *type, void *thrown) {
    for (; *types; types++) {
        void *adjusted = thrown;
        if ((*types)->can_catch(static_cast<Type *>(type), adjusted)) return true;
    }
    return false;
}

// The handler may throw something that is allowed. Anything else becomes bad_exception, if that is.
void __cxa_call_unexpected(void *unwinding) {
    auto *header = reinterpret_cast<__cxa_exception *>(static_cast<_Unwind_Exception *>(unwinding) + 1) - 1;
    auto types = reinterpret_cast<Type **>(const_cast<unsigned char *>(header->languageSpecificData));
    __cxa_begin_catch(unwinding);
    struct Ending {
        Type **types;
        ~Ending() { std::free(types), __cxa_end_catch(); }
    } ending{types};
    try {
        header->unexpectedHandler();
    } catch (...) {
        void *thrown = __cxa_current_primary_exception();
        __cxa_decrement_exception_refcount(thrown);
        if (allows(types, __cxa_current_exception_type(), thrown)) throw;
        std::bad_exception bad;
        if (allows(types, &typeid(bad), &bad)) throw bad;
    }
    std::terminate();
}

_Unwind_Reason_Code _Unwind_RaiseException(_Unwind_Exception *unwinding) {
    if (unwinding->exception_class == FORCED_UNWIND) {
        for (Clause clause{-1, 0, 0, nullptr}; __sim_next_clause(&clause, false);)
            if (!clause.type) __sim_unwind(unwinding, clause.depth, clause.selector);
        __sim_unwind_all(unwinding, reinterpret_cast<ForcedUnwind *>(unwinding)->finish);
    }
    auto *header = reinterpret_cast<__cxa_exception *>(unwinding + 1) - 1;
    void *thrown = __getExceptionClass(unwinding) == kOurDependentExceptionClass
                       ? reinterpret_cast<__cxa_dependent_exception *>(header)->primaryException
                       : unwinding + 1;
    auto *type = static_cast<const __shim_type_info *>(header->exceptionType);
    for (Clause clause{-1, 0, 0, nullptr}; __sim_next_clause(&clause, true);) {
        header->adjustedPtr = thrown;
        if (clause.selector < 0) {
            Type **types = allowed_by(clause);
            if (allows(types, type, thrown)) {
                std::free(types);
                continue;
            }
            header->languageSpecificData = reinterpret_cast<unsigned char *>(types);
        }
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
