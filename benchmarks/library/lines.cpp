// C++ streams, with a flush after each line.
#include <iostream>
#include <sstream>

int main() {
    for (int i = 0; i < 100000; i++) {
        std::ostringstream line;
        line << i << " halved is " << i / 2.0;
        std::cout << line.str() << std::endl;
    }
}
