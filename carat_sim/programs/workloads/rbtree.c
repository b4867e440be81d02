/* A red-black tree. The size is the number of keys. */
#include "../examples/rbtree.c"
