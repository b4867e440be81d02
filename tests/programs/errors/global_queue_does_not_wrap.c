// expect: out-of-bounds at line 8
int slots[4];
int tail;
static void push(int value) {
#ifdef FIXED
    slots[tail++ % 4] = value;
#else
    slots[tail++] = value;
#endif
}

int main(void) {
    for (int i = 0; i < 5; i++)
        push(i);
}
