// expect: use-after-return at line 18
struct options {
    int verbose, depth;
};

static struct options *current;
static void set_up(void) {
#ifdef FIXED
    static struct options options = {1, 2};
#else
    struct options options = {1, 2};
#endif
    current = &options;
}

int main(void) {
    set_up();
    int depth = current->depth;
    return depth == 12345;
}
