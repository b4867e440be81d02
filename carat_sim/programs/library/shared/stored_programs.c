/* The programs in 0.1.0's signed files and recordings have their own wprintf, which calls this. */
#include "port.h"

#include <wchar.h>

enum { LONGEST = 1 << 16 };

int vasprintf_wide(char **result, const char *format, va_list arguments) {
    wchar_t *wide = __sim_take(sizeof(wchar_t) * 2 * LONGEST);
    wchar_t *text = wide + LONGEST;
    mbstowcs(wide, format, LONGEST - 1);
    int size = vswprintf(text, LONGEST, wide, arguments) < 0 ? -1 : asprintf(result, "%ls", text);
    __sim_give(wide);
    return size;
}
