/* Hands the bindings' calls, and the library's start and end, to the tools that are on. */
#include "ompi/tool/watch.h"

#include <stdlib.h>
#include <string.h>

#include "ompi/runtime/caller.h"
#include "ompi/runtime/runtime.h"
#include "ompi/tool/checker.h"
#include "ompi/tool/profile.h"
#include "opal/util/tunable.h"

enum { SLOT_MASK = (1 << OMPI_HANDLE_SLOT_BITS) - 1 };

static bool has_started;
static bool is_profiling;
static bool is_checking;
static ompi_origin_t *origins;
static uint32_t origin_count;
static _Thread_local const ompi_call_t *current __attribute__((tls_model("initial-exec")));

static void *require(void *memory)
{
    if (memory == NULL) {
        ompi_fatal("no memory for the records of --profile, --trace or --check");
    }
    return memory;
}

void *ompi_watch_allocate_raw(size_t size)
{
    return require(malloc(size));
}

void *ompi_watch_allocate(size_t count, size_t size)
{
    return require(calloc(OPAL_MAX(count, 1), size));
}

ompi_origin_t *ompi_origin_at(uint32_t handle)
{
    const uint32_t slot = handle & SLOT_MASK;
    if (slot >= origin_count) {
        const uint32_t count = OPAL_MIN(2 * slot + 1, SLOT_MASK + 1U);
        ompi_origin_t *grown = ompi_watch_allocate(count, sizeof *grown);
        if (origins != NULL) {
            memcpy(grown, origins, origin_count * sizeof *grown);
        }
        free(origins);
        origins = grown;
        origin_count = count;
    }
    return &origins[slot];
}

uint32_t ompi_origin_count(void)
{
    return origin_count;
}

const ompi_call_t *ompi_watch_current(void)
{
    return current;
}

void ompi_watch_begin(ompi_call_t *call)
{
    call->outer = current;
    current = call;
    if (is_profiling) {
        ompi_profile_begin(call);
    }
    if (is_checking) {
        call->caller = ompi_caller_behind(call->caller);
        ompi_checker_begin(call);
    }
}

void ompi_watch_end(ompi_call_t *call, uintptr_t made)
{
    ompi_origin_t *origin = NULL;
    if (made >= OMPI_HANDLE_CHUNK_SLOTS && made != ompi_request_done.handle &&
        (is_checking || call->routine->form == OMPI_PERSISTENT)) {
        origin = ompi_origin_at((uint32_t)made);
        *origin = (ompi_origin_t){(uint32_t)made, -1, 0, call->routine, call->caller, origin->pending};
    }
    if (is_profiling) {
        ompi_profile_end(call, origin);
    }
    if (is_checking) {
        ompi_checker_end(call, origin);
    }
    current = call->outer;
}

static bool on_starting(void)
{
    if (!has_started) {
        has_started = true;
        is_profiling = ompi_profile_start();
        is_checking = opal_tunables.check != 0;
        if (is_checking) {
            ompi_checker_start();
        }
    }
    return is_profiling || is_checking;
}

static int on_finalizing(ompi_comm_t *world, bool is_last_user)
{
    const bool has_profile = is_profiling;
    is_profiling = false;
    if (has_profile) {
        ompi_profile_stop();
    }
    const int err = is_checking ? ompi_checker_finalize(world, is_last_user) : MPI_SUCCESS;
    if (has_profile) {
        ompi_profile_report(world);
    }
    return err;
}

static void on_stopped(void)
{
    if (is_checking) {
        ompi_checker_list_leaks();
    }
    if (is_profiling) {
        ompi_profile_warn_unreported();
    }
    free(origins);
    origins = NULL;
    origin_count = 0;
}

__attribute__((constructor)) static void observe(void)
{
    static const ompi_observer_t observer = {on_starting, on_finalizing, on_stopped};
    ompi_runtime_observer = &observer;
}
