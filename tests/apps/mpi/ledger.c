#include "ledger.h"

#include <jobprof.h>
#include <stdio.h>
#include <stdlib.h>

int rank, left, right;
int out[1024], in[1024];
MPI_Request collective_request;

static FILE *ledger;
static const char *region = "";

void section(const char *name)
{
    if (*region)
        jobprof_end(region);
    region = name;
    if (*region)
        jobprof_begin(region);
}

void expect_call(const char *name)
{
    fprintf(ledger, "[\"call\", \"%s\", \"%s\"]\n", region, name);
}

void expect_message(const char *name, long sent, long received)
{
    fprintf(ledger, "[\"message\", \"%s\", \"%s\", %ld, %ld]\n", region, name, sent, received);
}

void expect_collective(const char *name, long sent, long received)
{
    if (sent || received)
        expect_message(name, sent, received);
}

void expect_peer(int world_rank, long bytes)
{
    fprintf(ledger, "[\"peer\", %d, %ld]\n", world_rank, bytes);
}

void expect_warning(const char *words)
{
    fprintf(ledger, "[\"warning\", \"%s\"]\n", words);
}

void check(bool holds, const char *what, int line)
{
    if (!holds) {
        fprintf(stderr, "rank %d, %s, line %d: %s\n", rank, region, line, what);
        exit(1);
    }
}

void wait_for(MPI_Request *request)
{
    CALL(Wait, request, MPI_STATUS_IGNORE);
}

void run_persistent(MPI_Request *request, long sent, long received)
{
    CALL(Start, request);
    expect_collective("MPI_Start", sent, received);
    wait_for(request);
    CALL(Request_free, request);
}

int main(int argc, char **argv)
{
    int size = 0, level = 0;
#ifdef THREADED
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    CHECK(level == MPI_THREAD_MULTIPLE);
#elif defined(SINGLE)
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SINGLE, &level);
#else
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
#endif
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    CHECK(size == RANKS);
    left = (rank + RANKS - 1) % RANKS;
    right = (rank + 1) % RANKS;
    for (int i = 0; i < 1024; i++)
        out[i] = rank;

    char path[32];
    snprintf(path, sizeof path, "ledger-%d", rank);
    ledger = fopen(path, "w");
    CHECK(ledger != NULL);
    expect_call("MPI_Init_thread");
    exercise();
    section("");
    expect_call("MPI_Finalize");
    fclose(ledger);
    return MPI_Finalize();
}
