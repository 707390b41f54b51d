/* Conversions of parameters that C and Fortran share. Every dialect compiles them against its own constants. */
#ifndef OMPI_MPI_ABI_PARAMETERS_H
#define OMPI_MPI_ABI_PARAMETERS_H

/* Declares an array that lasts until its block ends, and is on the stack if it is short. */
#define ABI_SCRATCH(type, name, length)                                                                   \
    type name##_room[SCRATCH_BYTES / sizeof(type)];                                                       \
    __attribute__((cleanup(scratch_free))) void *name##_heap =                                            \
        (length) > (int64_t)OPAL_COUNT_OF(name##_room) ? allocate((size_t)(length), sizeof(type)) : NULL; \
    __typeof__(type) *const name = name##_heap != NULL ? name##_heap : name##_room

enum { SCRATCH_BYTES = 1024 };

static OPAL_NOINLINE void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (memory == NULL) {
        osprey_fatal("out of memory for a copy of a call's arguments");
    }
    return memory;
}

OPAL_INLINE void scratch_free(void **heap)
{
    if (OPAL_UNLIKELY(*heap != NULL)) {
        free(*heap);
    }
}

/* The codes that users add must lie above the dialect's last one. */
enum { USER_CODE_SHIFT = OPAL_MAX(ABI_ERR_LASTCODE - MPI_ERR_LASTCODE, 0) };

typedef int abi_error_t;

static OPAL_NOINLINE int error_in(int code)
{
    return code > MPI_ERR_LASTCODE + USER_CODE_SHIFT ? code - USER_CODE_SHIFT : error_class_in(code);
}

static OPAL_NOINLINE int failure_out(int code)
{
    /* Before MPI-4.1 a bad error handler was just a bad argument. */
    if (!ABI_HAS_ERR_ERRHANDLER && code == MPI_ERR_ERRHANDLER) {
        code = MPI_ERR_ARG;
    }
    return code > MPI_ERR_LASTCODE && code <= INT_MAX - USER_CODE_SHIFT ? code + USER_CODE_SHIFT
                                                                        : error_class_out(code);
}

OPAL_INLINE int error_out(int code)
{
    return OPAL_LIKELY(code == MPI_SUCCESS) ? code : failure_out(code);
}

/* Costs nothing where the dialect has the standard's value. */
OPAL_INLINE bool is_own_sentinel(const void *buffer, const void *own, const void *standard)
{
    return !(__builtin_constant_p(own == standard) && own == standard) && OPAL_UNLIKELY(buffer == own);
}

OPAL_INLINE void *buffer_in(const void *buffer)
{
    if (is_own_sentinel(buffer, ABI_BOTTOM, MPI_BOTTOM)) {
        return MPI_BOTTOM;
    }
    if (is_own_sentinel(buffer, ABI_IN_PLACE, MPI_IN_PLACE)) {
        return MPI_IN_PLACE;
    }
    return is_own_sentinel(buffer, ABI_BUFFER_AUTOMATIC, MPI_BUFFER_AUTOMATIC) ? MPI_BUFFER_AUTOMATIC : (void *)buffer;
}

static inline int *weights_in(const int *weights)
{
    if (weights == ABI_UNWEIGHTED) {
        return MPI_UNWEIGHTED;
    }
    return weights == ABI_WEIGHTS_EMPTY ? MPI_WEIGHTS_EMPTY : (int *)weights;
}

static inline int *errcodes_in(int *codes)
{
    return codes == ABI_ERRCODES_IGNORE ? MPI_ERRCODES_IGNORE : codes;
}

/* Only the root need know the numbers of processes, so the codes themselves bound the loop too. */
static void errcodes_out(int *codes, const int *processes, int programs)
{
    for (int program = 0; program < programs && processes != NULL && codes != MPI_ERRCODES_IGNORE; program++) {
        for (int i = 0; i < processes[program] && *codes == MPI_ERR_SPAWN; i++, codes++) {
            *codes = error_out(*codes);
        }
    }
}

/* In every dialect a status is some ints: the source, tag and error in a row, and two that we use. */
enum { STATUS_TAG = ABI_STATUS_SOURCE + 1, STATUS_ERROR = ABI_STATUS_SOURCE + 2, PRIVATE_BYTES = 2 * sizeof(int) };

OPAL_INLINE bool is_ignored(const int *status)
{
    return status == ABI_STATUS_IGNORE || status == ABI_STATUSES_IGNORE || status == NULL;
}

static MPI_Status *status_in(const int *status, MPI_Status *native)
{
    if (is_ignored(status)) {
        return MPI_STATUS_IGNORE;
    }
    *native = (MPI_Status){
        rank_in(status[ABI_STATUS_SOURCE]), tag_in(status[STATUS_TAG]), error_in(status[STATUS_ERROR]), {0}};
    memcpy(native->MPI_internal, &status[ABI_STATUS_PRIVATE], PRIVATE_BYTES);
    return native;
}

/* For a status that is only written, whose present contents may be undefined. */
OPAL_INLINE MPI_Status *status_prepare(const int *status, MPI_Status *native)
{
    native->MPI_SOURCE = native->MPI_TAG = native->MPI_ERROR = ABI_UNSET;
    native->MPI_internal[0] = native->MPI_internal[1] = ABI_UNSET;
    return is_ignored(status) ? MPI_STATUS_IGNORE : native;
}

/* Copies the fields that the library wrote. */
OPAL_INLINE void status_out(const MPI_Status *native, int *status)
{
    if (OPAL_LIKELY(native->MPI_SOURCE != ABI_UNSET)) {
        status[ABI_STATUS_SOURCE] = rank_out(native->MPI_SOURCE);
    }
    if (OPAL_LIKELY(native->MPI_TAG != ABI_UNSET)) {
        status[STATUS_TAG] = tag_out(native->MPI_TAG);
    }
    if (OPAL_UNLIKELY(native->MPI_ERROR != ABI_UNSET)) {
        status[STATUS_ERROR] = error_out(native->MPI_ERROR);
    }
    if (OPAL_LIKELY(native->MPI_internal[1] != ABI_UNSET)) {
        memcpy(&status[ABI_STATUS_PRIVATE], native->MPI_internal, PRIVATE_BYTES);
    }
}

/* The integers that describe a subarray or a distributed array end with constants. */
static void contents_out(MPI_Datatype type, int *integers)
{
    MPI_Count count = 0;
    MPI_Count others = 0;
    int combiner = 0;
    (void)osprey_MPI_Type_get_envelope_c(type, &count, &others, &others, &others, &combiner);
    if (combiner == MPI_COMBINER_SUBARRAY || combiner == MPI_COMBINER_DARRAY) {
        integers[count - 1] = order_out(integers[count - 1]);
    }
    if (combiner == MPI_COMBINER_DARRAY) {
        const MPI_Count dimensions = integers[2];
        int *distributions = &integers[count - 1 - 3 * dimensions];
        for (int i = 0; i < dimensions; i++) {
            distributions[i] = distribution_out(distributions[i]);
            distributions[dimensions + i] = block_size_out(distributions[dimensions + i]);
        }
    }
}

/* Whether `keyval` is predefined and its attribute points to a constant; if so, gives the dialect's. */
static bool constant_attribute(int keyval, const int *value, int *constant_out)
{
    switch (keyval) {
    case MPI_HOST:
    case MPI_IO:
        *constant_out = rank_out(*value);
        return true;
    case MPI_LASTUSEDCODE:
        *constant_out = error_out(*value);
        return true;
    case MPI_WIN_CREATE_FLAVOR:
        *constant_out = window_flavor_out(*value);
        return true;
    case MPI_WIN_MODEL:
        *constant_out = window_model_out(*value);
        return true;
    default:
        return false;
    }
}

/* Callbacks whose arguments are all pointers look the same from both languages. */
#define ADAPT_USER(name, count_type)                                                                                   \
    static __attribute__((unused)) void name(void *in, void *inout, __typeof__(count_type) *count, MPI_Datatype *type) \
    {                                                                                                                  \
        ((void (*)(void *, void *, void *, void *))osprey_adapted())(in, inout, count,                                 \
                                                                     &(abi_datatype_t){datatype_out(*type)});          \
    }
ADAPT_USER(adapt_user, int)
ADAPT_USER(adapt_user_c, MPI_Count)

#define ADAPT_ERRHANDLER(family, type)                                                                           \
    static __attribute__((unused)) void adapt_##family##_errhandler(__typeof__(type) *handle, int *code, ...)    \
    {                                                                                                            \
        int own_code = error_out(*code);                                                                         \
        ((void (*)(void *, int *, ...))osprey_adapted())(&(abi_##family##_t){family##_out(*handle)}, &own_code); \
        *code = error_in(own_code);                                                                              \
    }
ADAPT_ERRHANDLER(comm, MPI_Comm)
ADAPT_ERRHANDLER(file, MPI_File)
ADAPT_ERRHANDLER(session, MPI_Session)
ADAPT_ERRHANDLER(win, MPI_Win)

#endif
