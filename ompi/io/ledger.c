#include "ompi/io/ledger.h"

#include <limits.h>
#include <stdlib.h>

typedef enum { POINTER, TICKETS_GIVEN, TICKET_SERVED } counter_t;

/* Either adds `value` to a counter or waits until the counter equals it. The reply is the counter as it was. */
typedef struct question {
    int64_t value;
    int32_t reply_tag;
    uint16_t counter;
    uint16_t waits;
} question_t;

/* ---- Rank 0 ---- */

typedef struct ompi_query {
    ompi_transfer_t transfer; /* receives the question, and then sends the reply */
    ompi_ledger_t *ledger;
    opal_link_t link;
    question_t question;
    int64_t reply;
} query_t;

static query_t *query_of(ompi_task_t *task)
{
    return OPAL_CONTAINER_OF(task, query_t, transfer.request.on_completion);
}

static bool forget(ompi_task_t *task)
{
    query_t *query = query_of(task);
    (void)ompi_io_request_is_done(&query->transfer.request);
    free(query);
    return true;
}

static void answer_if_due(query_t *query)
{
    const question_t *question = &query->question;
    int64_t *counter = &query->ledger->counters[question->counter];
    if (question->waits && *counter != question->value) {
        return;
    }
    opal_list_remove(&query->link);
    query->reply = *counter;
    if (!question->waits) {
        (void)__builtin_add_overflow(*counter, question->value, counter);
    }
    ompi_io_team_send(query->ledger->team, &query->transfer, &query->reply, sizeof query->reply,
                      query->transfer.request.source, question->reply_tag);
    ompi_request_notify(&query->transfer.request, forget);
}

static void listen_for_query(ompi_ledger_t *ledger);

static bool serve(ompi_task_t *task)
{
    query_t *query = query_of(task);
    ompi_ledger_t *ledger = query->ledger;
    (void)ompi_io_request_is_done(&query->transfer.request);
    listen_for_query(ledger);
    opal_list_append(&ledger->deferred, &query->link);
    answer_if_due(query);
    if (query->question.counter == TICKET_SERVED && !query->question.waits) {
        OPAL_LIST_FOR_EACH (link, &ledger->deferred) {
            answer_if_due(OPAL_CONTAINER_OF(link, query_t, link));
        }
    }
    return true;
}

static void listen_for_query(ompi_ledger_t *ledger)
{
    query_t *query = malloc(sizeof *query);
    if (query == NULL) {
        ompi_fatal("out of memory while serving the other ranks of a file");
    }
    query->ledger = ledger;
    ledger->listening = query;
    ompi_io_team_recv(ledger->team, &query->transfer, &query->question, sizeof query->question, MPI_ANY_SOURCE,
                      OMPI_IO_TAG_QUERY);
    ompi_request_notify(&query->transfer.request, serve);
}

void ompi_ledger_open(ompi_ledger_t *ledger, const ompi_io_team_t *team)
{
    *ledger = (ompi_ledger_t){.team = team};
    opal_list_init(&ledger->deferred);
    if (team->counters == NULL && team->rank == 0) {
        listen_for_query(ledger);
    }
}

void ompi_ledger_close(ompi_ledger_t *ledger)
{
    query_t *query = ledger->listening;
    if (query != NULL) {
        query->transfer.request.on_completion.run = NULL;
        (void)ompi_transfer_cancel_recv(&query->transfer);
        free(query);
    }
}

/* ---- Asking ---- */

typedef struct call {
    ompi_ledger_t *ledger;
    question_t question;
    int64_t reply;
    bool started;
    ompi_transfer_t outward;
    ompi_transfer_t inward;
} call_t;

static bool ask_rank_zero(void *argument)
{
    call_t *call = argument;
    ompi_ledger_t *ledger = call->ledger;
    if (!call->started) {
        call->started = true;
        /* Several threads may be asking, and replies come in any order. */
        ledger->queries_sent = (ledger->queries_sent + 1) % (INT_MAX - OMPI_IO_TAG_REPLY);
        call->question.reply_tag = OMPI_IO_TAG_REPLY + ledger->queries_sent;
        ompi_io_team_recv(ledger->team, &call->inward, &call->reply, sizeof call->reply, 0, call->question.reply_tag);
        ompi_io_team_send(ledger->team, &call->outward, &call->question, sizeof call->question, 0, OMPI_IO_TAG_QUERY);
    }
    return ompi_io_request_is_done(&call->outward.request) && ompi_io_request_is_done(&call->inward.request);
}

static bool counter_has_value(void *argument)
{
    const call_t *call = argument;
    return atomic_load(&call->ledger->team->counters[call->question.counter]) == call->question.value;
}

static int64_t ask(ompi_ledger_t *ledger, counter_t counter, bool waits, int64_t value)
{
    const ompi_io_team_t *team = ledger->team;
    if (team->counters != NULL && !waits) {
        return atomic_fetch_add(&team->counters[counter], value);
    }
    call_t call = {.ledger = ledger, .question = {.value = value, .counter = (uint16_t)counter, .waits = waits}};
    if (team->counters != NULL) {
        ompi_io_team_queue(team, value);
        ompi_io_team_await(team, counter_has_value, &call);
        return value;
    }
    ompi_io_await(ask_rank_zero, &call);
    return call.reply;
}

int64_t ompi_ledger_advance(ompi_ledger_t *ledger, int64_t etypes)
{
    return ask(ledger, POINTER, false, etypes);
}

void ompi_ledger_lock(ompi_ledger_t *ledger)
{
    (void)ask(ledger, TICKET_SERVED, true, ask(ledger, TICKETS_GIVEN, false, 1));
}

void ompi_ledger_unlock(ompi_ledger_t *ledger)
{
    const ompi_io_team_t *team = ledger->team;
    const int64_t next = ask(ledger, TICKET_SERVED, false, 1) + 1;
    /* Sequentially consistent: whoever draws that ticket after this load finds it served. */
    if (team->counters != NULL && atomic_load(&team->counters[TICKETS_GIVEN]) != next) {
        ompi_io_team_wake_turn(team, next);
    }
}
