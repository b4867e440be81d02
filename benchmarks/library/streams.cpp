// C++ streams.
#include <iostream>

int main() {
    for (int i = 0; i < 500000; i++)
        std::cout << i << " squared is " << 1L * i * i << '\n';
}
