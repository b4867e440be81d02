// expect: out-of-bounds at line 8
static const int days[12] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
int main(void) {
    int month = 12;
#ifdef FIXED
    int count = days[month - 1];
#else
    int count = days[month];
#endif
    return count == -1;
}
