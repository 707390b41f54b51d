/* The proof that a job is deadlocked, from sweeps over all nodes. See docs/internals/deadlocks.md. */
#ifndef ORTE_HEAD_DEADLOCK_H
#define ORTE_HEAD_DEADLOCK_H

#include "orte/util/message.h"

/* Starts to sweep; later calls do nothing. `proved` is called once, at the first deadlock. */
void orte_deadlock_watch(void (*proved)(void));

/* Takes an ORTE_SWEPT message. */
void orte_deadlock_swept(orte_message_t *message);

#endif
