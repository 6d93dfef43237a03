/* A program to link in unusual ways. */
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    printf("hello %s from user %d\n", argc > 1 ? argv[1] : "", (int)geteuid());
    return 7;
}
