/* Finds the user's call on the stack, past our bindings, the translators and the wrappers of a profiling library. Both
 * functions need the lock. */
#ifndef OMPI_RUNTIME_CALLER_H
#define OMPI_RUNTIME_CALLER_H

typedef struct ompi_caller {
    const char *function; /* such as "MPI_Recv", or NULL */
    const void *address;  /* where it returns to the user's code, or NULL */
} ompi_caller_t;

/* Of the innermost MPI call of this thread. It is slow. */
ompi_caller_t ompi_caller_find(void);

/* Given the return address of the binding that is running, returns that into the user's code. It takes a microsecond if
 * the two differ, and a few instructions otherwise. */
const void *ompi_caller_behind(const void *return_address);

#endif
