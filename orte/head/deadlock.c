#include "orte/head/deadlock.h"

#include "orte/launch/tree.h"
#include "orte/server/watch.h"

enum {
    /* A blocked rank beats three times in this while, and must be seen to twice. */
    SWEEP_MILLISECONDS = 700,
    /* Nodes are swept at different times. Two intervals in a row are sure to share a moment on all of them. */
    STILL_SWEEPS = 2,
};

static struct {
    void (*proved)(void);
    int answers;
    orte_sweep_t sum;
    int still_sweeps;
} search;

static void sweep(void *unused)
{
    (void)unused;
    search.answers = 0;
    search.sum = (orte_sweep_t){0};
    orte_tree_send(ORTE_TO_ALL, orte_message_new(ORTE_SWEEP));
}

void orte_deadlock_watch(void (*proved)(void))
{
    if (search.proved == NULL) {
        search.proved = proved;
        opal_event_after(SWEEP_MILLISECONDS, sweep, NULL);
    }
}

void orte_deadlock_swept(orte_message_t *message)
{
    orte_sweep_t node;
    orte_get_exactly(message, &node, sizeof node);
    search.sum.balance += node.balance;
    search.sum.blocked += node.blocked;
    search.sum.others += node.others;
    if (++search.answers < orte_tree_size()) {
        return;
    }
    const bool still = search.sum.blocked > 0 && search.sum.others == 0 && search.sum.balance == 0;
    search.still_sweeps = still ? search.still_sweeps + 1 : 0;
    if (search.still_sweeps == STILL_SWEEPS) {
        search.proved();
    } else {
        opal_event_after(SWEEP_MILLISECONDS, sweep, NULL);
    }
}
