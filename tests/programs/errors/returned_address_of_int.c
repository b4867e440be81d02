// expect: use-after-return at line 14
static int *counter(void) {
#ifdef FIXED
    static int count = 0;
#else
    int count = 0;
#endif
    int *where = &count;
    return where;
}

int main(void) {
    int *count = counter();
    int seen = *count;
    return seen == 12345;
}
