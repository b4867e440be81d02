// Short strings, optionals and variants all leave most of their bytes unwritten.
#include <algorithm>
#include <deque>
#include <functional>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

struct Empty {};
struct Shape {
    virtual ~Shape() = default;
    bool is_shown = true;
    std::string name = "shape";
};

static std::optional<int> half(int number, Empty) {
    if (number % 2)
        return std::nullopt;
    return number / 2;
}

int main() {
    std::vector<std::string> words{"pear", "fig", "a word that is too long to be short"};
    words.push_back(words[0] + "s");
    std::sort(words.begin(), words.end());
    std::map<std::string, int> lengths;
    std::unordered_map<int, std::string> by_length;
    for (const auto &word : words)
        by_length[lengths[word] = word.size()] = word;
    std::cout << by_length[3] << ' ' << half(3, {}).value_or(-1) << ' ' << *half(8, {}) << '\n';

    std::variant<char, std::string> either = 'c';
    auto copy = either;
    std::vector<bool> bits;
    for (int i = 0; i < 70; i++)
        bits.push_back(i % 3 == 0);
    std::function<long()> count = [bits] { return std::count(bits.begin(), bits.end(), true); };
    std::deque<std::shared_ptr<Shape>> shapes{std::make_shared<Shape>()};
    std::list<int> numbers{3, 1, 2};
    numbers.sort();
    delete[] new Shape[2];
    std::istringstream input("12 2.5 word");
    int number;
    double real;
    std::string word;
    input >> number >> real >> word;
    try {
        throw std::runtime_error(word);
    } catch (const std::exception &error) {
        std::cout << error.what() << ' ';
    }
    std::cout << std::get<char>(copy) << count() << shapes[0]->name << numbers.front()
              << number * real << std::endl;
}
