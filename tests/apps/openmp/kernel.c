/* A library with one parallel region, in the function that NAME gives. */
#ifndef NAME
#define NAME kernel
#endif

int NAME(void)
{
    int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
    threads++;
    return threads;
}
