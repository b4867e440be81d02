/* There is one locale, and it translates nothing. */
#pragma once
#include <locale.h>
#include <stdlib.h>

struct __locale_map {
    char name[8];
};

struct __locale_struct {
    const struct __locale_map *cat[LC_ALL];
};

#define CURRENT_LOCALE (&(struct __locale_struct){{[LC_CTYPE] = &(struct __locale_map){"C"}}})
#define LCTRANS(text, category, locale) (text)
#define LCTRANS_CUR(text) (text)
#define __lctrans_cur(text) (text)
