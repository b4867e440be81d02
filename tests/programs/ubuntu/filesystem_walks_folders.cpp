// std::filesystem makes, copies, lists and removes files.
#include <cstdio>
#include <filesystem>
#include <set>
#include <string>
#include <unistd.h>

namespace fs = std::filesystem;

int main() {
    fs::path top = fs::temp_directory_path() / ("walk" + std::to_string(getpid()));
    fs::create_directories(top / "a" / "b");
    FILE *file = std::fopen((top / "a" / "f").c_str(), "w");
    std::fputs("12345", file);
    std::fclose(file);
    fs::copy_file(top / "a" / "f", top / "g");
    fs::create_symlink("g", top / "l");
    std::set<std::string> names;
    for (const auto &each : fs::recursive_directory_iterator(top))
        names.insert(fs::relative(each.path().parent_path(), top) / each.path().filename());
    for (const auto &name : names)
        std::printf("%s ", name.c_str());
    std::printf("%d ", int(fs::file_size(top / "l")));
    std::printf("%d\n", int(fs::remove_all(top)));
}
