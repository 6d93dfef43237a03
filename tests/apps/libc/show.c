/* Prints the environment and returns 7. It also serves as the /bin/sh of an image whose C library
 * has no shell built for it here. */
#include <stdio.h>

extern char **environ;

int main(void)
{
    for (char **entry = environ; *entry; entry++)
        puts(*entry);
    return 7;
}
