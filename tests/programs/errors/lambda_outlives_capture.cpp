// expect: use-after-return at line 6
static auto adder(int amount) {
#ifdef FIXED
    return [=](int number) { return number + amount; };
#else
    return [&](int number) { return number + amount; };
#endif
}

int main() {
    auto add = adder(2);
    int sum = add(3);
    return sum == 12345;
}
