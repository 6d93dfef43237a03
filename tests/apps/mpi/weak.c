/* Prints which functions appear to exist, to weak references and to dlsym. */
#include <dlfcn.h>
#include <stdio.h>

int MPI_Init(void) __attribute__((weak));
int MPI_Send_c(void) __attribute__((weak));
int PMPI_Session_init(void) __attribute__((weak));
#define PROBE(name) printf("%s %d %d\n", #name, (name) != NULL, dlsym(RTLD_DEFAULT, #name) != NULL)

int main(void)
{
    PROBE(MPI_Init);
    PROBE(MPI_Send_c);
    PROBE(PMPI_Session_init);
    return 0;
}
