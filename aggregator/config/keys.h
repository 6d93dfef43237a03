/* The one table of settings. Parsing, defaults, help and the reference page all come from it. */
#ifndef CONFIG_KEYS_H
#define CONFIG_KEYS_H

#include <stdbool.h>

enum key_id {
    KEY_PRESET,
    KEY_PROFILE,
    KEY_OUTPUT,
    KEY_COSTLY_RANKS,
    KEY_REGIONS_INCLUDE,
    KEY_REGIONS_EXCLUDE,
    KEY_MPI_INCLUDE,
    KEY_MPI_EXCLUDE,
    KEY_IO_PATHS,
    KEY_SAMPLE_RATE,
    KEY_SAMPLE_COUNTERS,
    KEY_DEBUG_FOLDER,
    KEY_ROOFLINE_EXACT,
    KEY_ROOFLINE_CACHE,
    KEY_SERIES,
    KEY_CHECKPOINT,
    KEY_JOURNAL_LIMIT,
    KEY_TRACE_LIMIT,
    KEY_DEPTH_LIMIT,
    KEY_RANK_FILE_LIMIT,
    KEY_SUMMARY,
    KEY_HTML,
    KEY_KEEP_RANK_FILES,
    KEY_METADATA,

    KEY_AUTOMATIC,
    KEY_FRACTION,
    KEY_MIN_SECONDS,
    KEY_ALLOW_OPT_OUT,
    KEY_KEEP_ARGUMENTS,
    KEY_PRIVATE_SIZE,
    KEY_INCLUDE_USERS,
    KEY_INCLUDE_ACCOUNTS,
    KEY_INCLUDE_PARTITIONS,
    KEY_INCLUDE_EXECUTABLES,
    KEY_INCLUDE_TASKS,
    KEY_EXCLUDE_USERS,
    KEY_EXCLUDE_ACCOUNTS,
    KEY_EXCLUDE_PARTITIONS,
    KEY_EXCLUDE_EXECUTABLES,
    KEY_EXCLUDE_TASKS,
    KEY_SPOOL,
    KEY_SPOOL_MAX_AGE,

    KEY_COUNT,
    FIRST_SITE_KEY = KEY_AUTOMATIC,
};

enum value_type {
    VALUE_BOOLEAN,
    VALUE_COUNT,
    VALUE_SIZE,
    VALUE_DURATION,
    VALUE_FRACTION,
    VALUE_NAME,
    VALUE_OUTPUT,
    VALUE_FOLDER,
    VALUE_OWN_FOLDER, /* which may begin with ~/ */
    VALUE_METADATA,   /* each entry is a setting of its own, "metadata.NAME" */
    /* Lists. */
    VALUE_FEATURES,
    VALUE_RANGES,
    VALUE_PATTERNS,
    VALUE_PROGRAMS,
    VALUE_CALLS,
};

struct key {
    const char *name; /* a dot stands for nesting */
    enum value_type type;
    const char *built_in;
    const char *help;
    const char *least, *most; /* of a number */
    const char *automatic;    /* if set, automatic profiles have this in place of any default */
};

extern const struct key keys[KEY_COUNT];

enum settings_kind {
    JOB_SETTINGS,
    PRESET_SETTINGS,
    SITE_SETTINGS,
};

#define BUILT_IN "built-in" /* as a setting's source */
#define METADATA_PREFIX "metadata."

/* The parts of a site file that hold a job's keys. */
#define SITE_DEFAULTS "defaults."
#define SITE_AUTOMATIC "automatic.settings."
#define SITE_LOCKED "locked."
#define SITE_CAPS "caps."

/* Returns the key that a setting's name belongs to, or NULL. */
const struct key *key_named(const char *name);

bool key_can_be_capped(const struct key *key);

static inline bool key_holds_list(const struct key *key)
{
    return key->type >= VALUE_FEATURES;
}

#endif
