// expect: out-of-bounds at line 8
int main() {
#ifdef FIXED
    int *counts = new int[5];
#else
    int *counts = new int(5);
#endif
    counts[1] = 2;
#ifdef FIXED
    delete[] counts;
#else
    delete counts;
#endif
}
