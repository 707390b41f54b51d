#include "ompi/io/ledger.h"

#include <limits.h>
#include <stdlib.h>

#include "opal/util/ticket.h"

typedef enum { POINTER, REQUESTS, RELEASES } counter_t;
typedef enum { ADD, AWAIT_READING, AWAIT_WRITING } verb_t;

/* Either adds `value` to a counter or waits until the lock is granted to that ticket. The reply is the counter as it
 * was. */
typedef struct question {
    int64_t value;
    int32_t reply_tag;
    uint16_t counter;
    uint16_t verb;
} question_t;

static bool is_due(const question_t *question, int64_t counter)
{
    return question->verb == ADD ||
           opal_ticket_is_granted((uint64_t)counter, (uint64_t)question->value, question->verb == AWAIT_WRITING);
}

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
    if (!is_due(question, *counter)) {
        return;
    }
    opal_list_remove(&query->link);
    query->reply = *counter;
    if (question->verb == ADD) {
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
    if (query->question.counter == RELEASES && query->question.verb == ADD) {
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

static bool is_due_in_place(void *argument)
{
    const call_t *call = argument;
    return is_due(&call->question, atomic_load(&call->ledger->team->counters[call->question.counter]));
}

static int64_t ask(ompi_ledger_t *ledger, counter_t counter, verb_t verb, int64_t value)
{
    const ompi_io_team_t *team = ledger->team;
    if (team->counters != NULL && verb == ADD) {
        return atomic_fetch_add(&team->counters[counter], value);
    }
    call_t call = {.ledger = ledger,
                   .question = {.value = value, .counter = (uint16_t)counter, .verb = (uint16_t)verb}};
    if (team->counters != NULL) {
        if (verb == AWAIT_WRITING) {
            ompi_io_team_queue(team, opal_ticket_turn((uint64_t)value));
        }
        ompi_io_team_await(team, is_due_in_place, &call);
        return value;
    }
    ompi_io_await(ask_rank_zero, &call);
    return call.reply;
}

int64_t ompi_ledger_advance(ompi_ledger_t *ledger, int64_t etypes)
{
    return ask(ledger, POINTER, ADD, etypes);
}

void ompi_ledger_lock(ompi_ledger_t *ledger, bool writes)
{
    const int64_t ticket = ask(ledger, REQUESTS, ADD, (int64_t)opal_ticket_step(writes));
    (void)ask(ledger, RELEASES, writes ? AWAIT_WRITING : AWAIT_READING, ticket);
}

void ompi_ledger_unlock(ompi_ledger_t *ledger, bool writes)
{
    const ompi_io_team_t *team = ledger->team;
    const uint64_t step = opal_ticket_step(writes);
    const uint64_t releases = (uint64_t)ask(ledger, RELEASES, ADD, (int64_t)step) + step;
    /* Sequentially consistent: whoever draws a ticket after this load sees our release. */
    if (team->counters != NULL &&
        opal_ticket_may_be_awaited((uint64_t)atomic_load(&team->counters[REQUESTS]), releases, writes)) {
        ompi_io_team_wake_turn(team, opal_ticket_turn(releases));
    }
}
