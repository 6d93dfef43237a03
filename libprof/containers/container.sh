# shellcheck shell=sh
# Apptainer's own shell reads this inside a container, after the image's scripts and just before the
# first program starts. It loads jobprof's library into the image's /bin/sh as a trial, and sets
# LD_PRELOAD only if the library answers. See docs/containers.md.

if [ -n "${JOBPROF_CARRIED:-}" ]; then
    # The host's variables are still set aside, and would not be merged with those set here.
    if [ -n "${__exported_env__:-}" ]; then
        restore_env
        restore_env() { :; }
    fi

    # These tell a nested container what to bind. jobprof's binds come first, and end with the spool.
    if [ -n "${APPTAINER_BIND:-}" ]; then
        APPTAINER_BIND=${APPTAINER_BIND#*/.singularity.d/jobprof/spool}
        export APPTAINER_BIND="${APPTAINER_BIND#,}"
    fi
    if [ -n "${SINGULARITY_BIND:-}" ]; then
        SINGULARITY_BIND=${SINGULARITY_BIND#*/.singularity.d/jobprof/spool}
        export SINGULARITY_BIND="${SINGULARITY_BIND#,}"
    fi

    if [ -x /bin/sh ]; then
        __jobprof_answer__=$(
            export JOBPROF_TRIAL=/bin/sh
            if [ "${__apptainer_cmd__:-${__singularity_cmd__:-}}" = exec ]; then
                export JOBPROF_TRIAL="${1:-}"
            fi
            export JOBPROF_OWN_PRELOAD="${LD_PRELOAD:-}"
            export LD_PRELOAD=/.singularity.d/jobprof/lib/jobprof/preload.so
            /bin/sh -c : 2>&1
        ) || :
        # Not by `case`: in Singularity 3, a * does not match several lines.
        if [ "${__jobprof_answer__#: jobprof}" != "$__jobprof_answer__" ]; then
            eval "$__jobprof_answer__"
        fi
        unset __jobprof_answer__
    fi
    unset JOBPROF_CARRIED
fi
