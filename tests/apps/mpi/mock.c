/* With -DLIBRARY, a serial stub of MPI; with -DPROFILING as well, an MPI of an unknown kind.
 * Otherwise a program for either, whose handles would crash anything that decoded them. */
int MPI_Init(int *argc, char ***argv);
int MPI_Comm_rank(long comm, int *rank);
int MPI_Send(void *data, int count, long type, int peer, int tag, long comm);
int MPI_Finalize(void);

#ifdef LIBRARY
int MPI_Init(int *argc, char ***argv)
{
    return argc || argv;
}

int MPI_Comm_rank(long comm, int *rank)
{
    *rank = 0;
    return comm != 1;
}

int MPI_Send(void *data, int count, long type, int peer, int tag, long comm)
{
    return data || count != 2 || type != 3 || peer != 4 || tag != 5 || comm != 1;
}

int MPI_Finalize(void)
{
    return 0;
}

#ifdef PROFILING
#define ALIAS(name) __typeof__(name) P##name __attribute__((alias(#name)))
ALIAS(MPI_Init);
ALIAS(MPI_Comm_rank);
ALIAS(MPI_Send);
ALIAS(MPI_Finalize);
#endif
#else
int main(void)
{
    return MPI_Init(0, 0) || MPI_Send(0, 2, 3, 4, 5, 1) || MPI_Finalize();
}
#endif
