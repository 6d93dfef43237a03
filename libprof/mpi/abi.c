#include "mpi/abi.h"

#include <string.h>

enum {
    LEAST_REQUEST_BYTES = 144
};

struct abi abi;
struct abi_queries query;

static const struct abi open_mpi_abi = {
    .family = ABI_OPEN_MPI,
    .handle_size = 8,
    .status_size = 24,
    .source_at = 0,
    .error_at = 8,
    .error_argument = 13,
    .error_request = 7,
    .error_in_status = 18,
    .error_pending = 19,
    .error_truncate = 15,
    .proc_null = -2,
    .any_source = -1,
    .any_tag = -1,
    .root = -4,
    .cart = 1,
    .graph = 2,
    .dist_graph = 3,
    .thread_multiple = 3,
    .in_place = 1,
    .status_ignore = 0,
};

static const struct abi mpich_abi = {
    .family = ABI_MPICH,
    .handle_size = 4,
    .status_size = 20,
    .source_at = 8,
    .error_at = 16,
    .error_argument = 12,
    .error_request = 19,
    .error_in_status = 17,
    .error_pending = 18,
    .error_truncate = 14,
    .proc_null = -1,
    .any_source = -2,
    .any_tag = -1,
    .root = -3,
    .cart = 2,
    .graph = 1,
    .dist_graph = 3,
    .thread_multiple = 3,
    .in_place = (word)-1,
    .status_ignore = 1,
    .comm_world = 0x44000000,
    .comm_self = 0x44000001,
    .comm_null = 0x04000000,
    .request_null = 0x2c000000,
    .byte = 0x4c00010d,
    .no_op = 0x5800000e,
};

static const struct abi standard_abi = {
    .family = ABI_STANDARD,
    .handle_size = 8,
    .status_size = 32,
    .source_at = 0,
    .error_at = 8,
    .error_argument = 13,
    .error_request = 7,
    .error_in_status = 19,
    .error_pending = 18,
    .error_truncate = 15,
    .proc_null = -3,
    .any_source = -1,
    .any_tag = -2,
    .root = -4,
    .cart = 211,
    .graph = 212,
    .dist_graph = 213,
    .thread_multiple = 4096,
    .in_place = 1,
    .status_ignore = 0,
    .comm_world = 0x101,
    .comm_self = 0x102,
    .comm_null = 0x100,
    .request_null = 0x180,
    .byte = 0x247,
    .no_op = 0x3d,
};

static bool refers_to(const struct elf_object *library, const char *name)
{
    if (elf_find(library, name))
        return true;
    const struct elf_relocations *data = &library->relocations[0];
    for (size_t i = 0; i < data->count; i++) {
        const Elf64_Sym *symbol = &library->symbols[ELF64_R_SYM(data->entries[i].r_info)];
        if (strcmp(library->strings + symbol->st_name, name) == 0)
            return true;
    }
    return false;
}

struct search {
    const char *name;
    void *address;
};

static int search_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    struct elf_object object;
    return elf_open(&object, info) && (search->address = elf_address(&object, search->name));
}

/* Open MPI's handles are addresses of variables. The linker may have moved them to the program, and
 * from release 6 they lie in libopen_mpi, apart from the functions. */
static word variable(const struct elf_object *library, const struct elf_object *program,
                     const char *name)
{
    struct search search = {name, elf_address(program, name)};
    if (!search.address && !(search.address = elf_address(library, name)))
        dl_iterate_phdr(search_object, &search);
    return (word)search.address;
}

static bool find_queries(const struct elf_object *library)
{
    bool all = true;
#define OPTIONAL(name) (query.name = (__typeof__(query.name))elf_address(library, "PMPI_" #name))
#define REQUIRED(name) (all &= OPTIONAL(name) != NULL)
    REQUIRED(Type_size_x);
    REQUIRED(Get_elements_x);
    REQUIRED(Test_cancelled);
    REQUIRED(Comm_rank);
    REQUIRED(Comm_size);
    REQUIRED(Comm_remote_size);
    REQUIRED(Comm_test_inter);
    REQUIRED(Comm_group);
    REQUIRED(Comm_remote_group);
    REQUIRED(Win_get_group);
    REQUIRED(Group_rank);
    REQUIRED(Group_size);
    REQUIRED(Group_translate_ranks);
    REQUIRED(Group_free);
    REQUIRED(Topo_test);
    REQUIRED(Cartdim_get);
    REQUIRED(Cart_shift);
    REQUIRED(Graph_neighbors_count);
    REQUIRED(Dist_graph_neighbors_count);
    REQUIRED(Query_thread);
    REQUIRED(Error_class);
    REQUIRED(Request_get_status);
    OPTIONAL(Initialized);
    OPTIONAL(Finalized);
    OPTIONAL(Get_library_version);
    OPTIONAL(Graph_neighbors);
    OPTIONAL(Dist_graph_neighbors);
    OPTIONAL(Group_from_session_pset);
    return all;
}

void abi_detect(const struct elf_object *library, const struct elf_object *program)
{
    static const char standard_name[] = "libmpi_abi.";
    abi = (struct abi){.family = ABI_UNKNOWN};
    if (!find_queries(library))
        return;

    if (strncmp(library->soname, standard_name, sizeof standard_name - 1) == 0) {
        abi = standard_abi;
    } else if (refers_to(library, "ompi_mpi_comm_world")) {
        abi = open_mpi_abi;
        abi.comm_world = variable(library, program, "ompi_mpi_comm_world");
        abi.comm_self = variable(library, program, "ompi_mpi_comm_self");
        abi.comm_null = variable(library, program, "ompi_mpi_comm_null");
        abi.request_null = variable(library, program, "ompi_request_null");
        abi.byte = variable(library, program, "ompi_mpi_byte");
        abi.no_op = variable(library, program, "ompi_mpi_op_no_op");
        abi.empty_request = variable(library, program, "ompi_request_empty");
    } else if (elf_find(library, "MPIR_Dup_fn")) { /* MPI_DUP_FN, part of MPICH's ABI */
        abi = mpich_abi;
    }
}

/* Where a request holds its status depends on how Open MPI was built. That of the request which
 * stands for MPI_PROC_NULL can be told by its source and tag. */
void abi_examine_requests(void)
{
    const int known[] = {abi.proc_null, abi.any_tag, 0};
    for (word at = sizeof at; abi.empty_request && at < LEAST_REQUEST_BYTES; at += sizeof at)
        if (memcmp((const char *)abi.empty_request + at, known, sizeof known) == 0) {
            abi.status_in_request_at = at;
            return;
        }
}
