/* Every constructor of intracommunicators gives the right members and a context of its own.
 * ranks: 1 2 5
 */
#include <limits.h>

#include "test/mpi/comm/members.h"

/* More than a communicator of any generation has contexts for, so that it must fetch new ones. */
enum { MANY = 150, GENERATIONS = 9 };

/* All ranks, each with a context of its own. */
static MPI_Comm skewed_world(void)
{
    MPI_Comm comm;
    MPI_Group world = members_group(members_from(0, 1));
    skew_contexts();
    MPI_Comm_create_group(MPI_COMM_WORLD, world, 7, &comm);
    MPI_Group_free(&world);
    return comm;
}

/* Messages on all of them are under way at once, and are received in the opposite order. */
static void check_apart_and_free(MPI_Comm *comms, int count)
{
    for (int i = 0; i < count; i++) {
        MPI_Send(&i, 1, MPI_INT, (check_rank + 1) % check_size, 0, comms[i]);
    }
    for (int i = count - 1; i >= 0; i--) {
        int got = -1;
        MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], MPI_STATUS_IGNORE);
        CHECK_EQUAL(got, i);
        MPI_Comm_free(&comms[i]);
    }
}

TEST(thousands_of_duplicates_stay_apart)
{
    enum { COUNT = 5000 };
    static MPI_Comm comms[COUNT];
    comms[0] = skewed_world();
    for (int i = 1; i < COUNT; i++) {
        if (i % 100 == 0) {
            skew_contexts();
        }
        const int parent = check_random_between(-1, 2);
        const int choices[] = {0, i - 1, check_random_between(0, i - 1)};
        MPI_Comm_dup(parent < 0 ? MPI_COMM_WORLD : comms[choices[parent]], &comms[i]);
    }
    check_apart_and_free(comms, COUNT);
}

TEST(pending_duplications_mix_with_other_collectives)
{
    MPI_Comm parent = skewed_world();
    for (int generation = 0; generation < 4; generation++) {
        MPI_Comm comms[MANY];
        MPI_Request requests[2 * MANY];
        int values[MANY];
        skew_contexts();
        for (int i = 0; i < MANY; i++) {
            values[i] = check_rank == 0 ? i : -1;
            MPI_Comm_idup(parent, &comms[i], &requests[i]);
            MPI_Ibcast(&values[i], 1, MPI_INT, 0, parent, &requests[MANY + i]);
        }
        MPI_Comm_free(&parent);
        MPI_Waitall(2 * MANY, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < MANY; i++) {
            CHECK_EQUAL(values[i], i);
        }
        parent = comms[MANY - 1];
        check_peers(parent, members_from(0, 1));
        check_apart_and_free(comms, MANY - 1);
    }
    MPI_Comm_free(&parent);
}

TEST(a_pending_duplication_does_not_wait_for_other_ranks)
{
    MPI_Comm comms[GENERATIONS + 1] = {skewed_world()};
    for (int i = 0; i < GENERATIONS; i++) {
        MPI_Request request;
        if (check_rank > 0) {
            MPI_Recv(NULL, 0, MPI_INT, check_rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        MPI_Comm_idup(comms[i], &comms[i + 1], &request);
        if (check_rank + 1 < check_size) {
            MPI_Ssend(NULL, 0, MPI_INT, check_rank + 1, 0, MPI_COMM_WORLD);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    check_apart_and_free(comms, GENERATIONS + 1);
}

TEST(a_split_orders_each_colour_by_key_and_then_rank)
{
    static const int colors[] = {MPI_UNDEFINED, 0, 0, INT_MAX};
    static const int keys[] = {INT_MIN, 0, INT_MAX};
    MPI_Comm parent = skewed_world();
    for (int round = 0; round < MANY / 2; round++) {
        int color[CHECK_MAX_RANKS] = {0};
        int key[CHECK_MAX_RANKS] = {0};
        for (int rank = 0; rank < check_size; rank++) {
            color[rank] = colors[check_random() % CHECK_COUNT_OF(colors)];
            key[rank] = keys[check_random() % CHECK_COUNT_OF(keys)];
        }
        members_t expected = {0};
        for (size_t k = 0; k < CHECK_COUNT_OF(keys); k++) {
            for (int rank = 0; rank < check_size; rank++) {
                if (color[rank] == color[check_rank] && key[rank] == keys[k]) {
                    expected.ranks[expected.size++] = rank;
                }
            }
        }
        MPI_Comm part;
        MPI_Comm_split(parent, color[check_rank], key[check_rank], &part);
        CHECK_EQUAL(part == MPI_COMM_NULL, color[check_rank] == MPI_UNDEFINED);
        if (part != MPI_COMM_NULL) {
            check_and_free(part, expected);
        }
    }
    MPI_Comm_free(&parent);
}

TEST(disjoint_groups_become_communicators_at_once)
{
    const int last = check_size - 1;
    const members_t mine = members_from(last - (last - check_rank) % 2, -2);
    MPI_Comm parent = skewed_world();
    MPI_Group group = members_group(mine);
    MPI_Comm comms[3];
    MPI_Comm_create(parent, group, &comms[0]);
    skew_contexts();
    MPI_Comm_create_group(parent, group, 3, &comms[1]);
    skew_contexts();
    MPI_Comm_create_from_group(group, "same tag", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comms[2]);
    MPI_Group_free(&group);
    MPI_Comm_free(&parent);
    for (int i = 0; i < 3; i++) {
        check_and_free(comms[i], mine);
    }
}

TEST(ranks_outside_the_group_get_no_communicator)
{
    MPI_Group group = members_group(members_from(1, 1));
    MPI_Comm comm;
    MPI_Comm_create(MPI_COMM_WORLD, group, &comm);
    CHECK_EQUAL(comm == MPI_COMM_NULL, check_rank == 0);
    if (check_rank > 0) {
        check_and_free(comm, members_from(1, 1));
    }
    MPI_Group_free(&group);
    MPI_Comm_create_group(MPI_COMM_WORLD, MPI_GROUP_EMPTY, 0, &comm);
    CHECK_EQUAL(comm, MPI_COMM_NULL);
    MPI_Comm_create_from_group(MPI_GROUP_EMPTY, "none", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    CHECK_EQUAL(comm, MPI_COMM_NULL);
}

TEST(construction_leaves_posted_receives_alone)
{
    MPI_Request request;
    MPI_Comm comm;
    int value = 0;
    MPI_Group world = members_group(members_from(0, 1));
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    MPI_Comm_create_group(MPI_COMM_WORLD, world, 0, &comm);
    check_and_free(comm, members_from(0, 1));
    MPI_Send(&check_size, 1, MPI_INT, check_rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(value, check_size);
    MPI_Group_free(&world);
}

static int compare_with_world(MPI_Comm comm)
{
    int result = 0;
    MPI_Comm_compare(MPI_COMM_WORLD, comm, &result);
    return result;
}

TEST(comparison_tells_context_order_and_members)
{
    MPI_Comm copy;
    MPI_Comm reversed;
    int rank = -1;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_split(copy, 0, -check_rank, &reversed);
    MPI_Comm_rank(reversed, &rank);
    CHECK_EQUAL(rank, check_size - 1 - check_rank);
    CHECK_EQUAL(compare_with_world(MPI_COMM_WORLD), MPI_IDENT);
    CHECK_EQUAL(compare_with_world(copy), MPI_CONGRUENT);
    CHECK_EQUAL(compare_with_world(reversed), check_size > 1 ? MPI_SIMILAR : MPI_CONGRUENT);
    CHECK_EQUAL(compare_with_world(MPI_COMM_SELF), check_size > 1 ? MPI_UNEQUAL : MPI_CONGRUENT);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&reversed);
}

static void check_name(MPI_Comm comm, const char *expected)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length = -1;
    MPI_Comm_get_name(comm, name, &length);
    CHECK_STRING(name, expected);
    CHECK_EQUAL(length, strlen(expected));
}

static void check_hint(MPI_Comm comm, const char *key, const char *expected)
{
    char value[MPI_MAX_INFO_VAL] = "absent";
    int size = sizeof value;
    int found = 0;
    MPI_Info info;
    MPI_Comm_get_info(comm, &info);
    MPI_Info_get_string(info, key, &size, value, &found);
    CHECK_STRING(value, expected);
    MPI_Info_free(&info);
}

TEST(names_and_hints_are_kept_but_not_inherited)
{
    MPI_Info info;
    MPI_Comm comm;
    MPI_Comm copy;
    MPI_Request request;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Info_set(info, "unknown", "true");
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);
    MPI_Info_delete(info, "mpi_assert_no_any_tag");
    MPI_Info_set(info, "mpi_assert_exact_length", "true");
    MPI_Comm_set_info(comm, info);
    MPI_Comm_set_name(comm, " solver  ");
    check_name(comm, " solver");
    check_hint(comm, "mpi_assert_no_any_tag", "true");
    check_hint(comm, "mpi_assert_exact_length", "true");
    check_hint(comm, "unknown", "absent");

    MPI_Comm_idup_with_info(comm, info, &copy, &request);
    MPI_Info_free(&info);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_name(copy, "");
    check_hint(copy, "mpi_assert_no_any_tag", "false");
    check_hint(copy, "mpi_assert_exact_length", "true");
    MPI_Comm_free(&copy);
    MPI_Comm_free(&comm);
    check_name(MPI_COMM_WORLD, "MPI_COMM_WORLD");
    check_name(MPI_COMM_SELF, "MPI_COMM_SELF");
    check_name(MPI_COMM_NULL, "MPI_COMM_NULL");
}

TEST(new_communicators_inherit_the_error_handler)
{
    MPI_Comm parent = skewed_world();
    MPI_Comm part;
    MPI_Comm other;
    MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
    MPI_Comm_split(parent, 0, 0, &part);
    CHECK_EQUAL(MPI_Comm_split(part, -1, 0, &other), MPI_ERR_ARG);
    MPI_Comm_free(&part);
    MPI_Comm_free(&parent);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type of a copy callback */
static int copy_unless_told(MPI_Comm comm, int keyval, void *fails, void *value, void *copy, int *flag)
{
    (void)comm, (void)keyval;
    *(void **)copy = value;
    *flag = 1;
    return *(bool *)fails ? MPI_ERR_OTHER : MPI_SUCCESS;
}

static int count_deletion(MPI_Comm comm, int keyval, void *count, void *state)
{
    (void)comm, (void)keyval, (void)state;
    ++*(int *)count;
    return MPI_SUCCESS;
}

TEST(only_duplicates_copy_attributes_and_a_failure_is_local)
{
    bool fails = check_rank == 0;
    int deletions = 0;
    int keyval = 0;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_create_keyval(copy_unless_told, count_deletion, &keyval, &fails);
    MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, &deletions);
    if (fails) {
        CHECK_ERROR(MPI_Comm_dup(MPI_COMM_WORLD, &comm), MPI_ERR_OTHER);
    } else {
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Comm_free(&comm);
    }
    MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comm);
    check_and_free(comm, members_from(0, 1));
    CHECK_EQUAL(deletions, !fails);
    MPI_Comm_delete_attr(MPI_COMM_WORLD, keyval);
    MPI_Comm_free_keyval(&keyval);
}

TEST(a_freed_communicator_finishes_its_messages)
{
    MPI_Comm comm;
    MPI_Request requests[2];
    int got = -1;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &requests[0]);
    MPI_Issend(&check_size, 1, MPI_INT, (check_rank + 1) % check_size, 0, comm, &requests[1]);
    MPI_Comm stale = comm;
    MPI_Comm_free(&comm);
    CHECK_ERROR(MPI_Comm_free(&stale), MPI_ERR_COMM);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_EQUAL(got, check_size);
}

TEST(bad_arguments_are_refused)
{
    MPI_Comm comm = MPI_COMM_WORLD;
    int size = 0;
    CHECK_ERROR(MPI_Comm_free(&comm), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Comm_remote_size(comm, &size), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Comm_split_type(comm, 999, 0, MPI_INFO_NULL, &comm), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Comm_create_group(comm, MPI_GROUP_EMPTY, -1, &comm), MPI_ERR_TAG);
    if (check_size > 1) {
        MPI_Group world = members_group(members_from(0, 1));
        CHECK_ERROR(MPI_Comm_create(MPI_COMM_SELF, world, &comm), MPI_ERR_GROUP);
        CHECK_ERROR(MPI_Comm_create_group(MPI_COMM_SELF, world, 0, &comm), MPI_ERR_GROUP);
        MPI_Group_free(&world);
    }
    /* The limit is the standard ABI's, whichever header this is compiled with. */
    char tag[1024 + 2] = "";
    memset(tag, 'x', sizeof tag - 1);
    CHECK_EQUAL(MPI_Comm_create_from_group(MPI_GROUP_EMPTY, tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm), MPI_ERR_ARG);
    CHECK_EQUAL(comm, MPI_COMM_WORLD);
}

int main(void)
{
    return check_main();
}
