/* A rule of the findings: one trouble that a step can have. docs/findings.md lists them. */
#ifndef ANALYSIS_RULE_H
#define ANALYSIS_RULE_H

#include "model/digest.h"

/* Rules run stage by stage, so that a cause is booked before its symptoms. Within a stage, the
 * sources' rules come first, since they know more than those of findings/. */
enum stage {
    STAGE_LAUNCH,  /* how the ranks were placed and started */
    STAGE_LOSSES,  /* what keeps a rank from its work, so that the others may wait for it */
    STAGE_BALANCE, /* why some ranks take longer, so that the others wait in MPI */
    STAGE_COMMUNICATION,
    STAGE_TRANSFERS,    /* to and from devices */
    STAGE_TREND,        /* what gets worse as the run goes on */
    STAGE_IDLE_DEVICES, /* which all of the above can cause */
    STAGE_IDLE_CPUS,
    STAGE_CODE, /* how fast the work itself runs */
    STAGES,
};

/* What a rule's stake is booked to, for later rules to go by. */
enum account {
    OF_RUN,
    OF_BINDING,
    OF_IMPORTS, /* whatever the ranks did meanwhile, but for waiting for a CPU */
    OF_CPU_WAIT,
    OF_KERNEL,
    OF_STALLS,   /* the leading threads were in files or blocked */
    OF_SKEW,     /* the difference between ranks */
    OF_LATENESS, /* likewise, from moment to moment */
    OF_MPI,
    OF_FLOOD, /* in MPI too */
    OF_TRANSFERS,
    AT_RISK, /* nothing is lost yet, so nothing is booked */
};

struct survey;

struct rule {
    const char *name; /* for scripts, so it is kept once released */
    /* Leaves `finding->stake_s` at 0 unless it sees its trouble. */
    void (*find)(struct survey *survey, struct finding_row *finding);
    enum stage stage;
    enum account account;
    double least_share; /* of the recorded time: a finding with less at stake is dropped */
};

#endif
