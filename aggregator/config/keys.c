#include "config/keys.h"

#include "util/text.h"

#include <string.h>

/* clang-format off */
const struct key keys[KEY_COUNT] = {
    [KEY_PRESET] = {"preset", VALUE_NAME, "",
        "A preset to start from."},
    [KEY_PROFILE] = {"profile", VALUE_FEATURES, "mpi,regions,gpu,io",
        "Features to add, or with a minus to remove: mpi, regions, gpu, io, sample, trace, "
        "roofline. `none` turns profiling off.", .automatic = "mpi,regions,-gpu,io"},
    [KEY_OUTPUT] = {"output", VALUE_OUTPUT, "jobprof-%j",
        "The profile's folder, from the submit directory or `~/`. `%j` is the job's id, `%x` its "
        "name, `%u` the user, `%A` and `%a` an array's id and index, `%%` a percent sign. "
        "Unless the site sets it, automatic profiles go to the user's private folder."},
    [KEY_COSTLY_RANKS] = {"costly_ranks", VALUE_RANGES, "all",
        "The ranks that record sample, trace and roofline."},
    [KEY_REGIONS_INCLUDE] = {"regions.include", VALUE_PATTERNS, "",
        "If any are listed, only these regions are recorded."},
    [KEY_REGIONS_EXCLUDE] = {"regions.exclude", VALUE_PATTERNS, "",
        "Regions to leave out. What is inside them goes to the region around them."},
    [KEY_MPI_INCLUDE] = {"mpi.include", VALUE_CALLS, "",
        "If any are listed, only these MPI calls are recorded, beside those that start and end "
        "MPI."},
    [KEY_MPI_EXCLUDE] = {"mpi.exclude", VALUE_CALLS, "",
        "MPI calls to leave out. Their time counts as compute, and the report says so."},
    [KEY_IO_PATHS] = {"io.paths", VALUE_BOOLEAN, "true",
        "Store the paths of files. If false, file I/O is known only for each file system, region "
        "and rank.", .automatic = "false"},
    [KEY_SAMPLE_RATE] = {"sample.rate", VALUE_COUNT, "200",
        "Samples in each second of a thread's CPU time. Above 250, they need perf events.",
        "1", "10000"},
    [KEY_SAMPLE_COUNTERS] = {"sample.counters", VALUE_BOOLEAN, "true",
        "While sampling, count each region's cycles and instructions, where the hardware can."},
    [KEY_DEBUG_FOLDER] = {"sample.debug_folder", VALUE_FOLDER, "/usr/lib/debug",
        "Where to look for separate debug files, before /usr/lib/debug."},
    [KEY_ROOFLINE_EXACT] = {"roofline.exact", VALUE_BOOLEAN, "false",
        "Count the whole run, and not only windows. That slows it, so take the times from another "
        "run."},
    [KEY_ROOFLINE_CACHE] = {"roofline.cache", VALUE_OWN_FOLDER, "~/.cache/jobprof",
        "Where roofs are kept for later jobs on the same CPU model and count of cores."},
    [KEY_SERIES] = {"watch.series", VALUE_BOOLEAN, "true",
        "Record each rank's use of CPU, memory and I/O over time."},
    [KEY_CHECKPOINT] = {"watch.checkpoint", VALUE_DURATION, "10min",
        "Save each node's ranks so often, in case the node is lost. `0s` for never."},
    [KEY_JOURNAL_LIMIT] = {"limits.journal", VALUE_SIZE, "32MiB",
        "The most that one process records. Regions may take half and names that come late a "
        "quarter more, counted code a quarter, and samples an eighth.",
        "64KiB", "256MiB"},
    [KEY_TRACE_LIMIT] = {"limits.trace", VALUE_SIZE, "8MiB",
        "The most that one process traces, at 8 to 16 bytes an event and about 64 more for each "
        "send, receive or collective. One thread's events may take half, and messages three "
        "eighths. With the default, messages have 4 MiB beside it instead.",
        "256KiB", "1GiB"},
    [KEY_DEPTH_LIMIT] = {"limits.region_depth", VALUE_COUNT, "200",
        "Regions nested deeper are dropped.", "1", "200"},
    [KEY_RANK_FILE_LIMIT] = {"limits.rank_files", VALUE_COUNT, "1024",
        "A step with more ranks writes a file for each node in place of one for each rank.",
        .automatic = "0"},
    [KEY_SUMMARY] = {"summary", VALUE_BOOLEAN, "true",
        "Print a summary on stderr when a step ends.", .automatic = "false"},
    [KEY_HTML] = {"html", VALUE_BOOLEAN, "true",
        "Write report.html beside profile.h5. A job gets one if any of its steps has this.",
        .automatic = "false"},
    [KEY_KEEP_RANK_FILES] = {"keep_rank_files", VALUE_BOOLEAN, "true",
        "If false, a step's files are removed once all its ranks are merged, and the job ends with "
        "profile.h5 and any report.html. A traced step keeps them, as they hold the only copy of "
        "its trace.",
        .automatic = "false"},
    [KEY_METADATA] = {"metadata", VALUE_METADATA, "",
        "Names and values to store in the profile. `jobprof_set` overrides them."},

    [KEY_AUTOMATIC] = {"automatic.enabled", VALUE_BOOLEAN, "false",
        "Profile steps that did not ask."},
    [KEY_FRACTION] = {"automatic.fraction", VALUE_FRACTION, "1",
        "The share of jobs to profile, chosen by job id. Raising it only adds jobs.", "0", "1"},
    [KEY_MIN_SECONDS] = {"automatic.min_seconds", VALUE_DURATION, "0s",
        "A shorter job leaves no file. A longer one keeps all its steps."},
    [KEY_ALLOW_OPT_OUT] = {"automatic.allow_opt_out", VALUE_BOOLEAN, "true",
        "Whether `--profile=none` turns an automatic profile off."},
    [KEY_KEEP_ARGUMENTS] = {"automatic.keep_arguments", VALUE_BOOLEAN, "false",
        "Store each command's arguments, with plain secrets masked. If false, only the names of "
        "the program and its script are."},
    [KEY_PRIVATE_SIZE] = {"automatic.private_size", VALUE_SIZE, "256MiB",
        "The most that each user's private folder of profiles holds. The oldest go first.", "16KiB"},
    [KEY_INCLUDE_USERS] = {"automatic.include.users", VALUE_PATTERNS, "",
        "If any are listed, only these users."},
    [KEY_INCLUDE_ACCOUNTS] = {"automatic.include.accounts", VALUE_PATTERNS, "",
        "If any are listed, only these accounts."},
    [KEY_INCLUDE_PARTITIONS] = {"automatic.include.partitions", VALUE_PATTERNS, "",
        "If any are listed, only these partitions."},
    [KEY_INCLUDE_EXECUTABLES] = {"automatic.include.executables", VALUE_PROGRAMS, "",
        "If any are listed, only programs with these names."},
    [KEY_INCLUDE_TASKS] = {"automatic.include.tasks", VALUE_RANGES, "all",
        "Only steps with this many tasks, such as `2-`."},
    [KEY_EXCLUDE_USERS] = {"automatic.exclude.users", VALUE_PATTERNS, "",
        "Not these users."},
    [KEY_EXCLUDE_ACCOUNTS] = {"automatic.exclude.accounts", VALUE_PATTERNS, "",
        "Not these accounts."},
    [KEY_EXCLUDE_PARTITIONS] = {"automatic.exclude.partitions", VALUE_PATTERNS, "",
        "Not these partitions."},
    [KEY_EXCLUDE_EXECUTABLES] = {"automatic.exclude.executables", VALUE_PROGRAMS, "",
        "Not programs with these names."},
    [KEY_EXCLUDE_TASKS] = {"automatic.exclude.tasks", VALUE_RANGES, "none",
        "Not steps with this many tasks."},
    [KEY_SPOOL] = {"spool", VALUE_FOLDER, "/dev/shm",
        "Where journals lie while a step runs: a tmpfs of mode 1777 on each node. Where it cannot "
        "be used, /dev/shm and then /tmp are."},
    [KEY_SPOOL_MAX_AGE] = {"spool_max_age", VALUE_DURATION, "7d",
        "Journals that still cannot be written out after this time are removed.", "1h"},
};
/* clang-format on */

const struct key *key_named(const char *name)
{
    if (text_starts_with(name, METADATA_PREFIX))
        return &keys[KEY_METADATA];
    for (const struct key *key = keys; key < keys + KEY_COUNT; key++)
        if (strcmp(key->name, name) == 0)
            return key;
    return NULL;
}

bool key_can_be_capped(const struct key *key)
{
    return key->type == VALUE_COUNT || key->type == VALUE_SIZE || key->type == VALUE_FEATURES;
}
