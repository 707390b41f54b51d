#include "ompi/object/errcode.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct predefined {
    int code;
    const char *name;
    const char *meaning;
} predefined[] = {
#define CLASS(name, meaning) {name, #name, meaning},
#include "ompi/object/errcode.def"
#undef CLASS
};

/* Any thread may use error codes, at any level of thread support. So the tables here have a lock of their own, which
 * HOLD_LOCK takes until the end of its block. It is recursive, since the public functions call each other. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void unlock(const int *unused)
{
    (void)unused;
    pthread_mutex_unlock(&lock);
}

#define HOLD_LOCK const int held __attribute__((cleanup(unlock), unused)) = pthread_mutex_lock(&lock)

/* The latest report of each class. */
static char reports[OPAL_COUNT_OF(predefined)][MPI_MAX_ERROR_STRING];

enum { FIRST_ADDED = MPI_ERR_LASTCODE + 1, REMOVED = -1, FIRST_CAPACITY = 16 };

/* Code FIRST_ADDED + i is entry i. A class is its own class. */
typedef struct {
    int class; /* or REMOVED */
    int codes; /* of a class: how many others belong to it */
    char *string;
} added_t;

static added_t *added;
static int added_count;
static size_t added_capacity;

int ompi_errcode_last_class = MPI_ERR_LASTCODE;

static const struct predefined *find_predefined(int code)
{
    for (size_t i = 0; i < OPAL_COUNT_OF(predefined); i++) {
        if (predefined[i].code == code) {
            return &predefined[i];
        }
    }
    return NULL;
}

static added_t *find_added(int code)
{
    const bool exists = code >= FIRST_ADDED && code - FIRST_ADDED < added_count;
    return exists && added[code - FIRST_ADDED].class != REMOVED ? &added[code - FIRST_ADDED] : NULL;
}

static bool is_added_class(int code)
{
    const added_t *entry = find_added(code);
    return entry != NULL && entry->class == code;
}

void ompi_errcode_report(int code, const char *function, char text[MPI_MAX_ERROR_STRING])
{
    HOLD_LOCK;
    const struct predefined *class = find_predefined(code);
    const char *particulars = ompi_error_text(code);
    if (class == NULL) {
        /* Only a user's callback can have returned this code. */
        const added_t *entry = find_added(code);
        (void)snprintf(text, MPI_MAX_ERROR_STRING, "%s: %s (%s)", function,
                       particulars != NULL ? particulars : "failed",
                       entry != NULL && entry->string != NULL ? entry->string : "not one of MPI's error codes");
        return;
    }
    /* Long particulars give way to the class. */
    const int room = MPI_MAX_ERROR_STRING - (int)(strlen(function) + strlen(class->name) + sizeof ":  ()");
    (void)snprintf(text, MPI_MAX_ERROR_STRING, "%s: %.*s (%s)", function, room,
                   particulars != NULL ? particulars : class->meaning, class->name);
    memcpy(reports[class - predefined], text, strlen(text) + 1);
    ompi_error_texts_t *own = ompi_error_texts();
    if (own != NULL) {
        memcpy(own->report, text, strlen(text) + 1);
        own->reported_code = code;
    }
}

void ompi_errcode_describe(int code, char text[MPI_MAX_ERROR_STRING])
{
    HOLD_LOCK;
    const struct predefined *class = find_predefined(code);
    const added_t *entry = find_added(code);
    if (class == NULL && entry != NULL && entry->string != NULL) {
        (void)snprintf(text, MPI_MAX_ERROR_STRING, "%s", entry->string);
    } else if (class == NULL) {
        (void)snprintf(text, MPI_MAX_ERROR_STRING, "error code %d", code);
    } else if (reports[class - predefined][0] == '\0') {
        (void)snprintf(text, MPI_MAX_ERROR_STRING, "%s (%s)", class->meaning, class->name);
    } else {
        const ompi_error_texts_t *own = ompi_error_texts();
        const char *report = own != NULL && own->reported_code == code ? own->report : reports[class - predefined];
        memcpy(text, report, strlen(report) + 1);
    }
}

int ompi_errcode_get_class(int code, int *class)
{
    HOLD_LOCK;
    const added_t *entry = find_added(code);
    if (entry == NULL && find_predefined(code) == NULL) {
        return ompi_error(MPI_ERR_ARG, "errorcode is %d, which is not an error code", code);
    }
    *class = entry != NULL ? entry->class : code;
    return MPI_SUCCESS;
}

int ompi_errcode_get_string(int code, char *string, int *length)
{
    HOLD_LOCK;
    int class = 0;
    const int err = ompi_errcode_get_class(code, &class);
    if (err != MPI_SUCCESS) {
        return err;
    }
    const added_t *entry = find_added(code);
    if (entry != NULL && entry->string == NULL) {
        string[0] = '\0';
    } else {
        ompi_errcode_describe(code, string);
    }
    *length = (int)strlen(string);
    return MPI_SUCCESS;
}

static int append(int class, int *code)
{
    if (added_count == INT_MAX - FIRST_ADDED) {
        return ompi_error(MPI_ERR_OTHER, "all %d error codes are in use", added_count);
    }
    if ((size_t)added_count == added_capacity) {
        const size_t capacity = OPAL_MAX(2 * added_capacity, FIRST_CAPACITY);
        added_t *larger = reallocarray(added, capacity, sizeof *added);
        if (larger == NULL) {
            return ompi_error_no_memory();
        }
        added = larger;
        added_capacity = capacity;
    }
    added[added_count] = (added_t){.class = class};
    *code = FIRST_ADDED + added_count++;
    return MPI_SUCCESS;
}

int ompi_errcode_add_class(int *class)
{
    HOLD_LOCK;
    const int err = append(FIRST_ADDED + added_count, class);
    if (err == MPI_SUCCESS) {
        ompi_errcode_last_class = *class;
    }
    return err;
}

int ompi_errcode_add_code(int class, int *code)
{
    HOLD_LOCK;
    if (class == MPI_SUCCESS || (!is_added_class(class) && find_predefined(class) == NULL)) {
        return ompi_error(MPI_ERR_ARG, "errorclass is %d, which is not an error class", class);
    }
    const int err = append(class, code);
    if (err == MPI_SUCCESS && is_added_class(class)) {
        added[class - FIRST_ADDED].codes++;
    }
    return err;
}

int ompi_errcode_add_string(int code, const char *string)
{
    HOLD_LOCK;
    added_t *entry = find_added(code);
    if (entry == NULL) {
        return ompi_error(MPI_ERR_ARG, "errorcode is %d, which the program has not added", code);
    }
    if (strnlen(string, MPI_MAX_ERROR_STRING) == MPI_MAX_ERROR_STRING) {
        return ompi_error(MPI_ERR_ARG, "string has more than %d characters", MPI_MAX_ERROR_STRING - 1);
    }
    char *copy = strdup(string);
    if (copy == NULL) {
        return ompi_error_no_memory();
    }
    free(entry->string);
    entry->string = copy;
    return MPI_SUCCESS;
}

static int remove_entry(added_t *entry, int code)
{
    if (entry->string != NULL) {
        return ompi_error(MPI_ERR_ARG, "%d still has a string; call MPI_Remove_error_string first", code);
    }
    if (entry->class != code && is_added_class(entry->class)) {
        added[entry->class - FIRST_ADDED].codes--;
    }
    entry->class = REMOVED;
    while (added_count > 0 && added[added_count - 1].class == REMOVED) {
        added_count--;
    }
    while (ompi_errcode_last_class > MPI_ERR_LASTCODE && !is_added_class(ompi_errcode_last_class)) {
        ompi_errcode_last_class--;
    }
    return MPI_SUCCESS;
}

int ompi_errcode_remove_class(int class)
{
    HOLD_LOCK;
    added_t *entry = find_added(class);
    if (entry == NULL || entry->class != class) {
        return ompi_error(MPI_ERR_ARG, "errorclass is %d, which MPI_Add_error_class has not returned", class);
    }
    if (entry->codes > 0) {
        return ompi_error(MPI_ERR_ARG, "errorclass %d still has %d codes; remove them first", class, entry->codes);
    }
    return remove_entry(entry, class);
}

int ompi_errcode_remove_code(int code)
{
    HOLD_LOCK;
    added_t *entry = find_added(code);
    if (entry == NULL || entry->class == code) {
        return ompi_error(MPI_ERR_ARG, "errorcode is %d, which MPI_Add_error_code has not returned", code);
    }
    return remove_entry(entry, code);
}

int ompi_errcode_remove_string(int code)
{
    HOLD_LOCK;
    added_t *entry = find_added(code);
    if (entry == NULL || entry->string == NULL) {
        return ompi_error(MPI_ERR_ARG, "errorcode is %d, to which the program has not added a string", code);
    }
    free(entry->string);
    entry->string = NULL;
    return MPI_SUCCESS;
}
