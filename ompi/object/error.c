#include "ompi/object/error.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "orte/client/client.h"

static _Thread_local struct {
    int code;
    ompi_object_t *target;
} record;

/* A library that is loaded late, as by Python, gets its thread-local variables from a reserve of about 1.5 KB that all
 * such libraries share. So texts lie on the heap. */
static pthread_key_t texts_key;
static bool has_key;

static void create_key(void)
{
    has_key = pthread_key_create(&texts_key, free) == 0;
}

ompi_error_texts_t *ompi_error_texts(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    ompi_error_texts_t *texts = has_key ? pthread_getspecific(texts_key) : NULL;
    if (has_key && texts == NULL) {
        texts = calloc(1, sizeof *texts);
        if (pthread_setspecific(texts_key, texts) != 0) {
            free(texts);
            return NULL;
        }
    }
    return texts;
}

void ompi_error_record(int class, const char *format, ...)
{
    /* An argument may be the text recorded before, when a caller adds context to it. */
    char text[MPI_MAX_ERROR_STRING];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    ompi_error_texts_t *texts = ompi_error_texts();
    if (texts != NULL) {
        memcpy(texts->particulars, text, strlen(text) + 1);
    }
    record.code = texts != NULL ? class : MPI_SUCCESS;
}

const char *ompi_error_text(int code)
{
    const ompi_error_texts_t *texts = code != MPI_SUCCESS && code == record.code ? ompi_error_texts() : NULL;
    return texts != NULL ? texts->particulars : NULL;
}

void ompi_error_set_target(ompi_object_t *object)
{
    if (object != NULL) {
        ompi_object_retain(object);
    }
    ompi_object_release(record.target);
    record.target = object;
}

ompi_object_t *ompi_error_clear(void)
{
    ompi_object_t *target = record.target;
    record.target = NULL;
    record.code = MPI_SUCCESS;
    return target;
}

void ompi_fatal(const char *format, ...)
{
    char text[MPI_MAX_ERROR_STRING];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    orte_client_abort(EXIT_FAILURE, text);
}
