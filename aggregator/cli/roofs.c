/* `jobprof roofs` */
#include "sources/roofline/roofs/roofs.h"
#include "cli/commands.h"
#include "config/keys.h"
#include "sources/roofline/roofs/topology.h"
#include "sources/roofline/summary.h"
#include "util/text.h"
#include "util/units.h"
#include "view/json_values.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>

struct call {
    size_t cores;
    const char *kernels, *cache;
    bool wants_json;
};

static struct call read_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"cores", required_argument, NULL, 'n'}, {"kernels", required_argument, NULL, 'k'},
        {"cache", required_argument, NULL, 'c'}, {"format", required_argument, NULL, 'f'},
        {"help", no_argument, NULL, 'h'},        {0}};
    static const char *const formats[] = {"text", "json"};
    struct call call = {.cache = keys[KEY_ROOFLINE_CACHE].built_in};
    for (int option; (option = next_option(&roofs_command, argc, argv, ":h", options)) != -1;) {
        if (option == 'n')
            call.cores = option_count(&roofs_command, "--cores", optarg);
        else if (option == 'f')
            call.wants_json =
                option_choice(&roofs_command, "--format", optarg, formats, LENGTH_OF(formats));
        else
            *(option == 'k' ? &call.kernels : &call.cache) = optarg;
    }
    return call;
}

static void print_roofs(const struct roofs *roofs)
{
    char *cpu = text_printable(roofs->cpu);
    printf("Roofs of %s core%s of %s, with %s\n", figure_count(roofs->cores).text,
           plural(roofs->cores), cpu, roofs->instructions);
    for (int roof = 0; roof < ROOF_COUNT; roof++)
        printf("  %-20s%9s %s\n", roof_title(roof),
               figure_real(roofs->rates[roof] > 0 ? roofs->rates[roof] / 1e9 : NAN).text,
               roof < MEMORY_ROOFS ? "GB/s" : "GFLOP/s");
    free(cpu);
}

static void print_json(const struct roofs *roofs)
{
    json_t *rates = json_object();
    for (int roof = 0; roof < ROOF_COUNT; roof++)
        json_put(rates, roof_labels[roof],
                 json_of_real(roofs->rates[roof] > 0 ? roofs->rates[roof] : NAN));
    json_t *object =
        json_pack("{s:o,s:s,s:I,s:o}", "cpu", json_of_text(roofs->cpu), "kernels",
                  roofs->instructions, "cores", (json_int_t)roofs->cores, "roofs", rates);
    json_dumpf(object, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(object);
}

static int run(int argc, char **argv)
{
    struct call call = read_options(argc, argv);
    struct cpu_mask allowed = {0}, chosen = {0};
    struct roofs roofs;
    struct error error;
    if (optind < argc)
        return wrong_call(&roofs_command, "unexpected \"%s\"; `jobprof roofline` draws a profile",
                          argv[optind]);
    if (!*call.cache)
        return wrong_call(&roofs_command, "--cache needs a folder");
    sched_getaffinity(0, sizeof allowed.bits, (cpu_set_t *)allowed.bits);
    topology_choose(
        &allowed, call.cores && call.cores < MOST_CPUS ? (int64_t)call.cores : MOST_CPUS, &chosen);
    if (!chosen.count || (size_t)chosen.count < call.cores)
        return wrong_call(&roofs_command, "--cores: this process may run on only %d",
                          (int)chosen.count);
    if (roofs_init(&roofs, chosen.count, call.kernels, &error) < 0)
        return wrong_call(&roofs_command, "--kernels: %s", error.text);
    if (roofs_measure(&roofs, &chosen, NOT_KNOWN, &error) < 0) {
        tell_user("the roofs were not measured: %s", error.text);
        return EXIT_FAILURE;
    }
    (call.wants_json ? print_json : print_roofs)(&roofs);
    if (roofs_remember(&roofs, call.cache, &error) == 0)
        return EXIT_SUCCESS;
    tell_user("%s", error.text);
    return EXIT_FAILURE;
}

const struct command roofs_command = {
    .name = "roofs",
    .arguments = "[OPTION...]",
    .purpose = "measure this node's peak FLOP rates and bandwidths anew",
    .details =
        "It keeps every core that it may run on busy for about two seconds, so run it with srun.\n"
        "Later jobs that use as many cores of this CPU model get these roofs. The first such job\n"
        "would measure them itself.\n\n"
        "  --cores N       only so many of those cores\n"
        "  --kernels SET   AVX-512, AVX2, SSE or portable; jobs get the widest that the CPU has\n"
        "  --cache FOLDER  where to keep them, as the key roofline.cache says for jobs\n"
        "  --format json   for scripts\n",
    .run = run,
};
