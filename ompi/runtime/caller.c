#include "ompi/runtime/caller.h"

#include <ctype.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    MOST_FRAMES = 48,
    /* Enough for a tool's hook, a binding, a translator and the user. Every frame costs time, even those not needed. */
    USUAL_FRAMES = 6,
    /* A prime, so that call sites spread whatever their alignment. */
    REMEMBERED = 1021,
};

typedef enum { PLACE_USER, PLACE_LIBRARY, PLACE_WRAPPER } place_t;

/* dladdr reads every symbol of a library, so its verdicts are kept. */
static struct verdict {
    const void *address;
    place_t place;
} verdicts[REMEMBERED];

/* The name of a binding in any language, whichever of its aliases `symbol` is; NULL for other symbols. */
static const char *binding_name(const char *symbol)
{
    if (symbol == NULL) {
        return NULL;
    }
    const char *alias = strncmp(symbol, "osprey_", strlen("osprey_")) == 0 ? symbol + strlen("osprey_") : symbol;
    const char *name = tolower((unsigned char)alias[0]) == 'p' ? alias + 1 : alias;
    return strncasecmp(name, "MPI_", strlen("MPI_")) == 0 ? name : NULL;
}

static Dl_info look_up(const void *address)
{
    Dl_info found = {0};
    dladdr(address, &found);
    return found;
}

static place_t place_of(const void *address)
{
    struct verdict *verdict = &verdicts[(uintptr_t)address % REMEMBERED];
    if (verdict->address != address) {
        const Dl_info found = look_up(address);
        verdict->address = address;
        verdict->place = found.dli_fbase == look_up(verdicts).dli_fbase ? PLACE_LIBRARY
                         : binding_name(found.dli_sname) != NULL        ? PLACE_WRAPPER
                                                                        : PLACE_USER;
    }
    return verdict->place;
}

/* Fills in at most `room` frames, and returns the number of the user's, or -1. */
static inline __attribute__((always_inline)) int unwind(void **frames, int room)
{
    const int count = backtrace(frames, room);
    bool entered = false;
    for (int i = 0; i < count; i++) {
        const place_t place = place_of(frames[i]);
        /* A sanitiser's frame comes before ours. */
        entered |= place == PLACE_LIBRARY;
        if (entered && place == PLACE_USER) {
            return i;
        }
    }
    return -1;
}

ompi_caller_t ompi_caller_find(void)
{
    void *frames[MOST_FRAMES] = {0};
    const int user = unwind(frames, MOST_FRAMES);
    ompi_caller_t caller = {.address = user >= 0 ? frames[user] : NULL};
    for (int i = 0; i < (user >= 0 ? user : MOST_FRAMES) && caller.function == NULL; i++) {
        caller.function = binding_name(look_up(frames[i]).dli_sname);
    }
    return caller;
}

const void *ompi_caller_behind(const void *return_address)
{
    if (place_of(return_address) != PLACE_WRAPPER) {
        return return_address;
    }
    void *frames[MOST_FRAMES];
    int user = unwind(frames, USUAL_FRAMES);
    user = user >= 0 ? user : unwind(frames, MOST_FRAMES);
    return user >= 0 ? frames[user] : return_address;
}
