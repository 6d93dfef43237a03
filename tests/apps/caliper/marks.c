/* Caliper's C interface, written as for Caliper itself. An argument is a config string. */
#include <caliper/cali-manager.h>
#include <caliper/cali.h>
#include <stdio.h>

static void exchange(void)
{
    CALI_MARK_FUNCTION_BEGIN;
    CALI_MARK_COMM_REGION_BEGIN("halo");
    CALI_MARK_COMM_REGION_END("halo");
    CALI_MARK_FUNCTION_END;
}

static void use_attributes(void)
{
    cali_id_t stage = cali_create_attribute("stage", CALI_TYPE_STRING, CALI_ATTR_NESTED);
    cali_begin_string(stage, "first");
    cali_set_string(stage, "second");
    cali_end(stage);
    cali_id_t depth = cali_create_attribute("depth", CALI_TYPE_INT, CALI_ATTR_NESTED);
    cali_begin_int(depth, 1);
    cali_set_int(depth, 2);
    cali_end(depth);
    cali_begin_byname("flag");
    cali_begin_int_byname("level", 3);
    cali_begin_string_byname("region", "named");
    printf("in %s\n", cali_get_current_region_or("nothing"));
    cali_end_byname("region");
    cali_end_byname("level");
    cali_end_byname("flag");
}

int main(int argc, char **argv)
{
    CALI_MARK_BEGIN("main");
    cali_set_global_int_byname("cells", -4096);
    cali_ConfigManager manager;
    cali_ConfigManager_new(&manager);
    cali_ConfigManager_add(&manager, argc > 1 ? argv[1] : "");
    if (cali_ConfigManager_error(&manager)) {
        cali_SHROUD_array message;
        cali_ConfigManager_error_msg_bufferify(&manager, &message);
        printf("error: %.*s\n", (int)message.elem_len, message.addr.ccharp);
        cali_SHROUD_memory_destructor(&message.cxx);
    }
    cali_ConfigManager_start(&manager);
    cali_set_global_uint_byname("bytes", UINT64_MAX);
    cali_set_global_double_byname("dt", 0.25);
    cali_set_global_string_byname("mesh", "fine");

    CALI_MARK_PHASE_BEGIN("solve");
    CALI_MARK_LOOP_BEGIN(steps, "steps");
    for (int i = 0; i < 6; i++) {
        CALI_MARK_ITERATION_BEGIN(steps, 10 * i);
        exchange();
        CALI_MARK_ITERATION_END(steps);
    }
    CALI_MARK_LOOP_END(steps);
    CALI_MARK_PHASE_END("solve");
    CALI_WRAP_STATEMENT("attributes", use_attributes());

    cali_ConfigManager_flush(&manager);
    cali_ConfigManager_delete(&manager);
    CALI_MARK_END("main");
    return 0;
}
