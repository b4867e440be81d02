// expect: out-of-bounds at line 10
int main(void) {
    const char *vowels = "aeiou";
    int count = 0;
#ifdef FIXED
    for (int i = 0; i < 5; i++)
        count += vowels[i] == 'e';
#else
    for (int i = 0; i < 7; i++)
        count += vowels[i] == 'e';
#endif
    return count == 0;
}
