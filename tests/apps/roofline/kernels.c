/* Kernels whose FLOPs and bytes are known. usage: kernels SECONDS NAME...
 * Runs each in a region of its name, and prints its counts, its CPU time and a sum of its results.
 * With 0 seconds, each runs a fixed number of times. REAL is the type of the numbers. */
#include <jobprof.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif
#ifdef WITH_MPI
#include <mpi.h>
#endif

#ifndef REAL
#define REAL double
#endif
#ifndef MATRIX
#define MATRIX 1024
#endif
#define APART __attribute__((noinline, noclone))

enum {
    SIDE = 66,
    ROW = 514,
    SIZE = SIDE * SIDE * ROW,
    SHORT = 1024,
};

static REAL *a, *b, *c;

struct work {
    double flops, bytes;
};

APART static void triad_loop(REAL *restrict to, const REAL *x, const REAL *y, REAL factor,
                             long count)
{
#pragma omp parallel for if (count > SHORT)
    for (long i = 0; i < count; i++) /* triad */
        to[i] = x[i] + factor * y[i];
}

static struct work triad(void)
{
    triad_loop(a, b, c, 3, SIZE);
    return (struct work){2.0 * SIZE, 3.0 * SIZE * sizeof(REAL)};
}

/* In the first cache, where a turn takes a cycle or two and any probe would show. */
static struct work small_triad(void)
{
    for (int i = 0; i < 1000; i++)
        /* NOLINTNEXTLINE(bugprone-implicit-widening-*): small constants */
        triad_loop(a, a + SHORT + 64, a + 2 * SHORT + 128, 3, SHORT);
    return (struct work){2000.0 * SHORT, 3000.0 * SHORT * sizeof(REAL)};
}

/* With a pointer for each point, no compiler keeps one of them for the next turn. */
APART static void stencil_row(REAL *restrict to, const REAL *const from[7], long count)
{
    const REAL *u = from[0], *w = from[1], *e = from[2], *s = from[3], *n = from[4], *d = from[5],
               *t = from[6];
    for (long i = 0; i < count; i++) /* stencil */
        to[i] = (REAL)0.4 * u[i] + (REAL)0.1 * (w[i] + e[i] + s[i] + n[i] + d[i] + t[i]);
}

static struct work stencil(void)
{
    const long plane = (long)SIDE * ROW, count = (SIDE - 2) * plane;
    const REAL *u = b + plane;
    stencil_row(a + plane,
                (const REAL *[]){u, u - 1, u + 1, u - ROW, u + ROW, u - plane, u + plane}, count);
    return (struct work){8.0 * (double)count, 8.0 * (double)count * sizeof(REAL)};
}

APART static REAL tiny(REAL x)
{
    return x * 3 + 1;
}

APART static struct work calls(void)
{
    for (int round = 0; round < 1000; round++)
        for (long i = 0; i < SHORT; i++) /* calls */
            a[i] = tiny(b[i]);
    return (struct work){2000.0 * SHORT, 1000.0 * SHORT * (2 * sizeof(REAL) + 2 * sizeof(void *))};
}

/* The outer loop has FLOPs of its own, and the inner one several blocks. */
APART static struct work nest(void)
{
    for (long row = 0; row < SHORT; row++) { /* outer */
        volatile REAL sum = 0;
        for (long i = 0; i < SHORT; i++) /* inner */
            if (i % 4)
                sum += b[i];
        a[row] = sum * 3;
    }
    return (struct work){SHORT * (SHORT * 0.75 + 1)};
}

APART static struct work copy(void)
{
    void *to = a;
    const void *from = b;
    size_t words = SIZE * sizeof(REAL) / 8;
#ifdef __x86_64__
    __asm__ volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(words) : : "memory");
#else
    memcpy(to, from, 8 * words);
#endif
    return (struct work){0, 2.0 * SIZE * sizeof(REAL)};
}

#ifdef __AVX2__
/* Three lanes of four. */
APART static struct work masked(void)
{
    __m256i mask = _mm256_set_epi64x(0, -1, -1, -1), places = _mm256_set_epi64x(3, 2, 1, 0);
    double *to = (double *)a, *from = (double *)b;
    __asm__("" : "+x"(mask), "+x"(places));
    const long turns = SIZE / 8;
    for (long i = 0; i < 4 * turns; i += 4) {
        __m256d x = _mm256_maskload_pd(from + i, mask);
        x += _mm256_mask_i64gather_pd(x, from + i, places, (__m256d)mask, 8);
        _mm256_maskstore_pd(to + i, mask, x);
    }
    return (struct work){4.0 * (double)turns, 3 * 3 * 8.0 * (double)turns};
}
#endif

#ifdef __AVX512F__
/* Five lanes of eight. */
APART static struct work masked_512(void)
{
    __mmask8 mask = 0xb5;
    double *to = (double *)a, *from = (double *)b;
    __asm__("" : "+k"(mask));
    const long turns = SIZE / 16;
    for (long i = 0; i < 8 * turns; i += 8)
        __asm__("vmovupd %1, %%zmm0%{%2%}%{z%}\n vfmadd231pd %1, %%zmm0, %%zmm0%{%2%}\n"
                "vmovupd %%zmm0, %0%{%2%}"
                : "+m"(*(__m512d_u *)(to + i))
                : "m"(*(__m512d_u *)(from + i)), "Yk"(mask)
                : "xmm0");
    return (struct work){2 * 5.0 * (double)turns, 3 * 5 * 8.0 * (double)turns};
}
#endif

#ifdef WITH_BLAS
void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);

static struct work dgemm(void)
{
    const int n = MATRIX;
    dgemm_("N", "N", &n, &n, &n, &(double){1}, b, &n, c, &n, &(double){0}, a, &n);
    return (struct work){2.0 * n * n * n};
}
#endif

static const struct kernel {
    const char *name;
    struct work (*run)(void);
} kernels[] = {
    {"triad", triad},
    {"small_triad", small_triad},
    {"stencil", stencil},
    {"calls", calls},
    {"nest", nest},
    {"copy", copy},
#ifdef __AVX2__
    {"masked", masked},
#endif
#ifdef __AVX512F__
    {"masked_512", masked_512},
#endif
#ifdef WITH_BLAS
    {"dgemm", dgemm},
#endif
};

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void run(const struct kernel *kernel, double seconds)
{
    struct work all = {0};
    double began = cpu_seconds(), took = 0;
    jobprof_begin(kernel->name);
    for (int round = 0; seconds ? took < seconds : round < 5; round++) {
        struct work one = kernel->run();
        all = (struct work){all.flops + one.flops, all.bytes + one.bytes};
        took = cpu_seconds() - began;
    }
    jobprof_end(kernel->name);
    unsigned long sum = 0;
    for (size_t i = 0; i < SIZE * sizeof(REAL); i++)
        sum = sum * 31 + ((unsigned char *)a)[i];
    printf("%s %.0f %.0f %.6f %lx\n", kernel->name, all.flops, all.bytes, took, sum);
}

int main(int argc, char **argv)
{
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
#endif
    /* NOLINTNEXTLINE(bugprone-implicit-widening-*): small constants */
    a = aligned_alloc(64, 3 * (SIZE + 512) * sizeof(REAL));
    b = a + SIZE + 248;
    c = b + SIZE + 256;
    for (long i = 0; i < SIZE; i++) {
        a[i] = 0;
        b[i] = c[i] = (REAL)(i % 97) / 7;
    }
    for (int word = 2; word < argc; word++)
        for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
            if (strcmp(argv[word], kernels[i].name) == 0)
                run(&kernels[i], strtod(argv[1], NULL));
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
