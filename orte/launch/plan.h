/* Everything that daemons must know to start a job. */
#ifndef ORTE_LAUNCH_PLAN_H
#define ORTE_LAUNCH_PLAN_H

#include "opal/topo/map.h"
#include "orte/client/client.h"
#include "orte/util/message.h"

/* Readers of standard input, other than one rank. */
enum { ORTE_INPUT_NONE = -1, ORTE_INPUT_ALL = -2 };

typedef enum { ORTE_TAG_NONE, ORTE_TAG_RANK, ORTE_TAG_RANK_AND_STREAM } orte_tag_t;

typedef struct orte_program {
    orte_words_t arguments;
    orte_words_t environment; /* set on top of the plan's */
    char *path;               /* folders searched before PATH; or NULL */
    char *folder;             /* NULL for the plan's */
    int ranks;
} orte_program_t;

/* The part of a plan that holds no pointer. */
typedef struct orte_settings {
    int number; /* jobs are numbered from 0 in the order of their launch */
    int size;
    int universe_size;
    int program_count;
    uint64_t id;
    uint64_t socket;    /* any user may learn this name, so it is not the id */
    uint64_t pmix_name; /* the PMIx server trusts whoever knows this, so it is neither */
    uint8_t secret[ORTE_SECRET_SIZE];
    opal_topo_policy_t policy;
    bool report_bindings;
    int input;          /* a rank, ORTE_INPUT_NONE or ORTE_INPUT_ALL */
    bool input_is_ours; /* that rank is on node 0, and reads mpirun's own descriptor */
    bool terminal[2];   /* whether mpirun's output and error go to one */
    uint16_t rows;
    uint16_t columns;
    orte_tag_t tag;
    bool only_to_files;
    char parent_port[ORTE_PORT_SIZE];
} orte_settings_t;

typedef struct orte_plan {
    orte_settings_t settings;
    orte_program_t *programs;
    int *node_of; /* each rank's node */
    orte_words_t environment;
    char *folder;        /* mpirun's working directory, or NULL if it has been removed */
    char *output_folder; /* or NULL */
} orte_plan_t;

/* Gives the plan new random names and a secret, and mpirun's environment. Takes `folder`. */
void orte_plan_complete(orte_plan_t *plan, char *folder);

orte_program_t *orte_plan_add_program(orte_plan_t *plan);
void orte_plan_clear(orte_plan_t *plan);

void orte_plan_put(orte_message_t *message, const orte_plan_t *plan);
void orte_plan_get(orte_message_t *message, orte_plan_t *plan);

static inline bool orte_plan_is_spawned(const orte_plan_t *plan)
{
    return plan->settings.parent_port[0] != '\0';
}

/* Which of the programs a rank runs. */
int orte_plan_program_of(const orte_plan_t *plan, int rank);

#endif
