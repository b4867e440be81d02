// Containers, strings, smart pointers, lambdas, virtual calls and streams. Nothing here may pin.
#include <algorithm>
#include <deque>
#include <functional>
#include <iomanip>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    virtual double area() const = 0;
};
struct Named {
    virtual ~Named() = default;
    std::string name = "a name that is too long to be short";
};
struct Square : Named, Shape {
    explicit Square(double side) : side(side) {}
    double area() const override { return side * side; }
    double side;
};
struct Disc : Shape {
    double area() const override { return 3.14159; }
};
static std::map<std::string, int> counts{{"static", 1}};

int main() {
    std::vector<std::unique_ptr<Shape>> shapes;
    for (int i = 0; i < 9; i++)
        if (i % 3) shapes.push_back(std::make_unique<Square>(9 - i));
        else shapes.insert(shapes.begin(), std::make_unique<Disc>());
    std::sort(shapes.begin(), shapes.end(), [](auto &a, auto &b) { return a->area() < b->area(); });
    for (auto &shape : shapes) {
        auto *named = dynamic_cast<Named *>(shape.get());
        std::cout << std::setprecision(3) << shape->area() << (named ? named->name.substr(1, 5) : " -") << ' ';
    }
    std::istringstream words("the quick brown fox jumps over the lazy dog the end");
    std::string all;
    for (std::string word; words >> word;) counts[word]++, all += word + "/", all.insert(0, word, 0, 1);
    all.replace(3, 4, all);
    for (auto &[word, count] : counts) std::cout << word << '=' << count << ' ';
    std::unordered_map<std::string, std::set<int>> sets;
    std::deque<int> queue(30);
    std::iota(queue.begin(), queue.end(), 0);
    std::list<std::shared_ptr<int>> kept;
    std::function<void(int)> keep = [&](int n) { kept.push_front(std::make_shared<int>(n)), sets[std::to_string(n % 3)].insert(n); };
    std::for_each(queue.rbegin(), queue.rend(), keep);
    std::ostringstream out;
    out << std::hex << *kept.back() << ' ' << sets["1"].size() << ' ' << all;
    std::cout << '\n' << out.str() << std::endl;
}
