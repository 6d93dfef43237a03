/* Prints calls.def, and checks the ABI adapter against the mpi.h that this is compiled with. */
#include "mpi/abi.h"

#include <mpi.h>
#include <stddef.h>
#include <stdio.h>

#define SAME(ours, theirs) \
    ((word)(ours) == (word)(theirs) ? (void)0 : (void)printf("wrong %s\n", #ours))

static const struct mpi_call calls[] = {
#define NAMED_CALL(call, arguments, handler, ...) {.name = #call, .argc = (arguments), __VA_ARGS__},
#include "mpi/calls.def"
};

static void print_call(const struct mpi_call *c)
{
#define ROLE(role) printf(" %s=%d", #role, c->role)
    printf("call %s", c->name);
    ROLE(argc), ROLE(large), ROLE(comm), ROLE(window), ROLE(root), ROLE(op), ROLE(partitions);
    ROLE(status), ROLE(request), ROLE(requests), ROLE(count), ROLE(flag), ROLE(index_out);
    ROLE(handle), ROLE(outcount), ROLE(created);
    ROLE(send.buffer), ROLE(send.count), ROLE(send.type), ROLE(send.counts), ROLE(send.types);
    ROLE(send.peer), ROLE(send.tag), ROLE(receive.buffer), ROLE(receive.count), ROLE(receive.type);
    ROLE(receive.counts), ROLE(receive.types), ROLE(receive.peer), ROLE(receive.tag);
    struct call_meaning meaning = call_meaning(c->name);
    printf("\nmeaning %s %d %d %d\n", c->name, meaning.class, meaning.form,
           meaning.takes_many_requests);
}

static int detect(struct dl_phdr_info *info, size_t size, void *program)
{
    (void)size;
    struct elf_object object;
    if (!*info->dlpi_name)
        return !elf_open(program, info);
    if (!elf_open(&object, info) || !elf_find(&object, "PMPI_Comm_rank"))
        return 0;
    abi_detect(&object, program);
    printf("library %s\n", info->dlpi_name);
    return 1;
}

static void check_status(void)
{
    MPI_Status status = {.MPI_SOURCE = 5, .MPI_ERROR = 6};
    for (int cancelled = 0; cancelled < 2; cancelled++) {
        MPI_Status_set_elements_x(&status, MPI_BYTE, 0x380000001);
        MPI_Status_set_cancelled(&status, cancelled);
        SAME(abi_status_bytes(&status), 0x380000001);
        SAME(abi_status_cancelled(&status), cancelled);
        SAME(abi_status_source(&status), 5);
        SAME(abi_status_error(&status), 6);
    }
    SAME(abi.status_size, sizeof status);
    SAME(abi.status_size <= sizeof(struct status), true);
}

static void check_sizes_in_handles(void)
{
    const MPI_Datatype types[] = {
        MPI_BYTE,       MPI_SHORT,       MPI_INT,     MPI_DOUBLE,           MPI_2INT,
        MPI_DOUBLE_INT, MPI_LONG_DOUBLE, MPI_C_BOOL,  MPI_PACKED,           MPI_C_DOUBLE_COMPLEX,
        MPI_WCHAR,      MPI_AINT,        MPI_INTEGER, MPI_DOUBLE_PRECISION, MPI_LOGICAL,
        MPI_2REAL};
    for (size_t i = 0; i < sizeof types / sizeof types[0]; i++) {
        int size = 0;
        if (abi_size_in_handle((word)types[i]) && MPI_Type_size(types[i], &size) == MPI_SUCCESS)
            SAME(abi_size_in_handle((word)types[i]), size);
    }
}

int main(void)
{
    struct elf_object program;
    MPI_Init(NULL, NULL);
    dl_iterate_phdr(detect, &program);
    SAME(abi.handle_size, sizeof(MPI_Request));
    SAME(abi.handle_size, sizeof(MPI_Datatype));
    SAME(abi.request_null, abi_handle((word)MPI_REQUEST_NULL));
    SAME(abi.proc_null, MPI_PROC_NULL), SAME(abi.root, MPI_ROOT);
    SAME(abi.any_source, MPI_ANY_SOURCE), SAME(abi.any_tag, MPI_ANY_TAG);
    SAME(abi.cart, MPI_CART), SAME(abi.graph, MPI_GRAPH), SAME(abi.dist_graph, MPI_DIST_GRAPH);
    SAME(abi.thread_multiple, MPI_THREAD_MULTIPLE), SAME(abi.in_place, MPI_IN_PLACE);
    SAME(abi.status_ignore, MPI_STATUS_IGNORE), SAME(abi.status_ignore, MPI_STATUSES_IGNORE);
    SAME(abi.comm_world, MPI_COMM_WORLD), SAME(abi.comm_self, MPI_COMM_SELF);
    SAME(abi.comm_null, MPI_COMM_NULL), SAME(abi.byte, MPI_BYTE), SAME(abi.no_op, MPI_NO_OP);
    SAME(abi.error_argument, MPI_ERR_ARG), SAME(abi.error_request, MPI_ERR_REQUEST);
    SAME(abi.error_in_status, MPI_ERR_IN_STATUS), SAME(abi.error_pending, MPI_ERR_PENDING);
    check_status();
    check_sizes_in_handles();
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        print_call(&calls[i]);
    return MPI_Finalize();
}
