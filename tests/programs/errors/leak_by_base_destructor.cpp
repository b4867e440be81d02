// expect: leak at line 10
struct Policy {
#ifdef FIXED
    virtual ~Policy() {}
#else
    ~Policy() {}
#endif
};
struct Clock : Policy {
    int *bits = new int[8];
    ~Clock() {
        delete[] bits;
    }
};
int main() {
    Policy *policy = new Clock;
    delete policy;
}
