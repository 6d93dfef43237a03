/* A config string of Caliper's: checked, and then added. */
#include "caliper/config/manager.h"
#include "fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    /* libc takes minutes over some regular expressions that repeat a repetition. */
    if (!strstr(text, "regex") || !strpbrk(text, "{+\\")) {
        struct jobprof_manager *manager = jobprof_private_manager_create();
        char *foreseen = jobprof_private_manager_check(manager, text, false);
        bool is_added = jobprof_private_manager_add(manager, text, false);
        require(is_added == !foreseen);
        require(is_added || strcmp(foreseen, jobprof_private_manager_error(manager)) == 0);
        struct jobprof_channel *first = jobprof_private_manager_channel(manager, 0);
        require(is_added || !first);
        jobprof_private_manager_destroy(manager);
        if (first)
            jobprof_private_channel_release(first);
        free(foreseen);
    }
    free(text);
    return 0;
}
