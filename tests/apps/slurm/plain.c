/* Prints a line and exits with 3. Tests link it statically. */
#include <stdio.h>

int main(void)
{
    puts("plain");
    return 3;
}
