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

static const struct __locale_map utf8 = {"C"};
static struct __locale_struct the_locale = {{[LC_CTYPE] = &utf8}};
static locale_t current_locale = &the_locale;

#define CURRENT_LOCALE current_locale
#define UTF8_LOCALE (&the_locale)
#define LCTRANS(text, category, locale) (text)
#define LCTRANS_CUR(text) (text)
#define __lctrans_cur(text) (text)
