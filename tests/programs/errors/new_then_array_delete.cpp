// expect: mismatched-free at line 9
static int *make() {
    return new int(3);
}
int main() {
#ifdef FIXED
    delete make();
#else
    delete[] make();
#endif
}
