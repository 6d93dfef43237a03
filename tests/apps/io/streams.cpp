// C++ streams open through stdio, and then go past it.

#include <fstream>
#include <string>
#include <sys/stat.h>

int main()
{
    mkdir("data", 0700);
    {
        std::ofstream out("data/text");
        for (int i = 0; i < 20000; i++)
            out << i << '\n';
        out << std::string(100000, 'x') << std::endl;
    }
    std::ifstream in("data/text");
    for (std::string line; std::getline(in, line);) {
    }
}
