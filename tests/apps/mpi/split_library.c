/* An Open MPI of one rank, laid out as release 6 is: with -DVARIABLES, libopen_mpi, which has what
 * the handles point at; with -DFUNCTIONS, libmpi. Otherwise a program for them. */
#include <stdint.h>
#include <stdlib.h>

extern int64_t ompi_mpi_comm_world, ompi_mpi_comm_self, ompi_mpi_comm_null, ompi_mpi_double;

int PMPI_Init(int *argc, char ***argv);
int PMPI_Send(void *data, int count, const int64_t *type, int peer, int tag, const int64_t *comm);
int PMPI_Finalize(void);

#if defined(VARIABLES)
int64_t ompi_mpi_comm_world = 1, ompi_mpi_comm_self = 1, ompi_mpi_comm_null, ompi_mpi_double = 8;
#elif defined(FUNCTIONS)
static int check(const int64_t *comm)
{
    if (comm != &ompi_mpi_comm_world && comm != &ompi_mpi_comm_self)
        abort();
    return 0;
}

int PMPI_Init(int *argc, char ***argv)
{
    return argc || argv;
}

int PMPI_Send(void *data, int count, const int64_t *type, int peer, int tag, const int64_t *comm)
{
    return data || !count || !type || peer || tag || check(comm);
}

int PMPI_Finalize(void)
{
    return 0;
}

int PMPI_Type_size_x(const int64_t *type, int64_t *size)
{
    *size = *type;
    return 0;
}

/* A communicator is its own group. */
int PMPI_Comm_group(const int64_t *comm, const int64_t **group)
{
    return check(*group = comm);
}

int PMPI_Group_translate_ranks(const int64_t *from, int count, const int *ranks, const int64_t *to,
                               int *results)
{
    *results = *ranks;
    return count != 1 || check(from) || check(to);
}

#define ANSWERS(name, answer)                         \
    int PMPI_##name(const int64_t *comm, int *result) \
    {                                                 \
        *result = answer;                             \
        return check(comm);                           \
    }
ANSWERS(Comm_rank, 0)
ANSWERS(Comm_size, 1)
ANSWERS(Comm_test_inter, 0)
ANSWERS(Group_rank, 0)
ANSWERS(Group_size, 1)

#define DOES_NOTHING(name) \
    int PMPI_##name(void)  \
    {                      \
        return 0;          \
    }
DOES_NOTHING(Cart_shift)
DOES_NOTHING(Cartdim_get)
DOES_NOTHING(Comm_remote_group)
DOES_NOTHING(Comm_remote_size)
DOES_NOTHING(Dist_graph_neighbors_count)
DOES_NOTHING(Error_class)
DOES_NOTHING(Get_elements_x)
DOES_NOTHING(Graph_neighbors_count)
DOES_NOTHING(Group_free)
DOES_NOTHING(Query_thread)
DOES_NOTHING(Request_get_status)
DOES_NOTHING(Test_cancelled)
DOES_NOTHING(Topo_test)
DOES_NOTHING(Win_get_group)
#else
int main(void)
{
    return PMPI_Init(NULL, NULL) ||
           PMPI_Send(NULL, 3, &ompi_mpi_double, 0, 0, &ompi_mpi_comm_world) || PMPI_Finalize();
}
#endif
