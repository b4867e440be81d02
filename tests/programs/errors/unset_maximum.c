// expect: uninitialised at line 10
int main(void) {
    double times[] = {1.5, 0.5};
#ifdef FIXED
    double longest = 0;
#else
    double longest;
#endif
    for (int i = 0; i < 2; i++)
        if (times[i] > longest)
            longest = times[i];
}
