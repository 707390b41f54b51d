/* Entering and leaving the library, for the generated bindings. */
#ifndef OMPI_MPI_C_CALL_H
#define OMPI_MPI_C_CALL_H

#include "ompi/object/arguments.h"
#include "ompi/object/error.h"
#include "ompi/object/lock.h"

#define OMPI_ENTRY __attribute__((visibility("default")))
#define OMPI_WEAK_ALIAS(name) OMPI_ENTRY extern __typeof__(P##name)(name) __attribute__((weak, alias("P" #name)))

/* The name by which translators call a binding. They define MPI_X and PMPI_X themselves. */
#define OMPI_BRIDGE_ALIAS(name) OMPI_ENTRY extern __typeof__(P##name)(osprey_##name) __attribute__((alias("P" #name)))

/* Hands the reference `object` to the user, or yields `null` if it is NULL. */
#define OMPI_EXPORT(object, null) ((object) != NULL ? ompi_object_export(OMPI_OBJECT(object)) : (void *)(null))

int ompi_call_enter_slowly(void);

/* What osprey_adapt() has returned lately. No function takes more than three callbacks. */
enum { OMPI_ADAPTATIONS = 4 };
extern _Thread_local ompi_callback_t ompi_adaptations[OMPI_ADAPTATIONS] __attribute__((tls_model("initial-exec")));

/* `function` is the user's, or a result of osprey_adapt(). */
OPAL_INLINE ompi_callback_t ompi_callback_of(ompi_function_t *function, ompi_convention_t convention)
{
    const uintptr_t distance = (uintptr_t)function - (uintptr_t)ompi_adaptations;
    if (distance >= sizeof ompi_adaptations) {
        return (ompi_callback_t){function, convention, NULL};
    }
    const ompi_callback_t *adaptation = &ompi_adaptations[distance / sizeof *ompi_adaptations];
    return (ompi_callback_t){adaptation->function, convention, adaptation->adapted};
}

/* Calls the error handler of `target`, or the default one for NULL, and returns the code for the user. The lock is held
 * if this program needs it. */
int ompi_raise(int err, const char *function, ompi_object_t *target);

OPAL_COLD int ompi_call_fail(int err, const char *function, ompi_object_t *target);

OPAL_INLINE int ompi_call_enter(void)
{
    return OPAL_UNLIKELY(ompi_gate() != 0) ? ompi_call_enter_slowly() : MPI_SUCCESS;
}

/* For a binding that has a watched twin, and has read the flags to choose between them. */
OPAL_INLINE bool ompi_call_is_watched(unsigned gate)
{
    return OPAL_UNLIKELY(gate != 0) && (gate & OMPI_GATE_WATCHED) != 0;
}

OPAL_INLINE int ompi_call_enter_unwatched(unsigned gate)
{
    return OPAL_UNLIKELY(gate != 0) ? ompi_call_enter_slowly() : MPI_SUCCESS;
}

/* Keeps the call of a twin from being a jump: reports and debuggers find the MPI function's name on the stack. */
OPAL_INLINE int ompi_call_keep_frame(int err)
{
    __asm__ volatile("" : "+r"(err));
    return err;
}

OPAL_INLINE int ompi_call_enter_anytime(void)
{
    ompi_lock_restore(ompi_gate() != 0);
    return MPI_SUCCESS;
}

OPAL_INLINE int ompi_call_leave_quietly(int err)
{
    (void)ompi_lock_drop();
    return err;
}

OPAL_INLINE int ompi_call_leave(int err, const char *function, ompi_object_t *target)
{
    return OPAL_UNLIKELY(err != MPI_SUCCESS) ? ompi_call_fail(err, function, target) : ompi_call_leave_quietly(err);
}

#endif
