/* <wctype.h>. */
#include "port.h"

#include <wctype.h>

#include "ctype/iswalnum.c"
#include "ctype/iswblank.c"
#include "ctype/iswcntrl.c"
#include "ctype/iswdigit.c"
#include "ctype/iswgraph.c"
#include "ctype/iswlower.c"
#include "ctype/iswprint.c"
#include "ctype/iswspace.c"
#include "ctype/iswupper.c"
#include "ctype/iswxdigit.c"

#define towupper musls_towupper
#include "ctype/towctrans.c"
#undef towupper

/* As in glibc, the sharp s has no capital. */
wint_t towupper(wint_t character) {
    return character == L'\xdf' ? character : musls_towupper(character);
}

/* Each of these calls its table by the same name. */
#define table letters
#include "ctype/iswalpha.c"
#undef table
#include "ctype/iswpunct.c"
