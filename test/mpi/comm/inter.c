/* Intercommunicators between the even and the odd ranks can be made, duplicated, divided and merged.
 * ranks: 2 5
 */
#include "test/mpi/comm/members.h"

static members_t own_side(void)
{
    return members_from(check_rank % 2, 2);
}

static members_t other_side(void)
{
    return members_from(1 - check_rank % 2, 2);
}

/* The last rank of each side leads it. */
static MPI_Comm even_and_odd(void)
{
    const members_t ours = own_side();
    const members_t theirs = other_side();
    const bool leads = check_rank == ours.ranks[ours.size - 1];
    MPI_Comm side;
    MPI_Comm inter;
    MPI_Comm_split(MPI_COMM_WORLD, check_rank % 2, 0, &side);
    skew_contexts();
    MPI_Intercomm_create(side, ours.size - 1, leads ? MPI_COMM_WORLD : MPI_COMM_NULL,
                         leads ? theirs.ranks[theirs.size - 1] : -1, 5, &inter);
    MPI_Comm_free(&side);
    return inter;
}

TEST(ranks_are_local_and_peers_remote)
{
    MPI_Comm inter = even_and_odd();
    int rank = -1;
    int size = -1;
    int is_inter = 0;
    MPI_Comm_rank(inter, &rank);
    MPI_Comm_size(inter, &size);
    MPI_Comm_test_inter(inter, &is_inter);
    CHECK_EQUAL(rank, check_rank / 2);
    CHECK_EQUAL(size, own_side().size);
    CHECK(is_inter);
    check_and_free(inter, other_side());
}

TEST(groups_alone_are_enough)
{
    MPI_Group ours = members_group(own_side());
    MPI_Group theirs = members_group(other_side());
    for (int round = 0; round < 2; round++) {
        MPI_Comm inter;
        skew_contexts();
        MPI_Intercomm_create_from_groups(ours, 0, theirs, 0, "sides", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &inter);
        check_and_free(inter, other_side());
    }
    MPI_Group_free(&ours);
    MPI_Group_free(&theirs);
}

TEST(duplicates_work_in_every_generation)
{
    MPI_Comm inter = even_and_odd();
    for (int generation = 0; generation < 16; generation++) {
        MPI_Comm copy;
        MPI_Request request = MPI_REQUEST_NULL;
        int likeness = 0;
        skew_contexts();
        if (generation < 8) {
            MPI_Comm_dup(inter, &copy);
        } else {
            MPI_Comm_idup(inter, &copy, &request);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Comm_compare(inter, copy, &likeness);
        CHECK_EQUAL(likeness, MPI_CONGRUENT);
        check_and_free(inter, other_side());
        inter = copy;
    }
    check_and_free(inter, other_side());
}

TEST(a_split_pairs_equal_colours)
{
    MPI_Comm inter = even_and_odd();
    MPI_Comm part;
    const int partner = check_rank ^ 1;
    MPI_Comm_split(inter, check_rank / 2, 0, &part);
    CHECK_EQUAL(part == MPI_COMM_NULL, partner == check_size);
    if (part != MPI_COMM_NULL) {
        check_and_free(part, (members_t){1, {partner}});
    }
    const members_t theirs = other_side();
    MPI_Comm_split(inter, 0, -check_rank, &part);
    check_and_free(part, members_from(theirs.ranks[theirs.size - 1], -2));
    MPI_Comm_free(&inter);
}

TEST(each_side_chooses_its_subgroup)
{
    MPI_Comm inter = even_and_odd();
    MPI_Comm part;
    MPI_Group group = members_group(members_from(check_rank % 2, 4));
    MPI_Comm_create(inter, group, &part);
    CHECK_EQUAL(part != MPI_COMM_NULL, check_rank % 4 < 2);
    if (part != MPI_COMM_NULL) {
        check_and_free(part, members_from(1 - check_rank % 2, 4));
    }
    MPI_Comm_create(inter, check_rank % 2 == 0 ? group : MPI_GROUP_EMPTY, &part);
    CHECK_EQUAL(part, MPI_COMM_NULL);
    MPI_Group_free(&group);
    MPI_Comm_free(&inter);
}

TEST(a_merge_puts_the_high_side_last)
{
    MPI_Comm inter = even_and_odd();
    for (int votes = 0; votes < 4; votes++) {
        const int first = votes == 1 ? 1 : 0;
        members_t expected = members_from(first, 2);
        for (int rank = 1 - first; rank < check_size; rank += 2) {
            expected.ranks[expected.size++] = rank;
        }
        MPI_Comm merged;
        skew_contexts();
        MPI_Intercomm_merge(inter, votes & (1 << check_rank % 2), &merged);
        check_and_free(merged, expected);
    }
    MPI_Comm_free(&inter);
}

TEST(a_mistake_of_the_leader_fails_its_whole_group)
{
    MPI_Comm inter = MPI_COMM_NULL;
    CHECK_ERROR(MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_NULL, 0, 0, &inter), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_WORLD, check_size, 0, &inter), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_WORLD, 1, -1, &inter), MPI_ERR_TAG);
    CHECK_ERROR(MPI_Intercomm_create(MPI_COMM_WORLD, -1, MPI_COMM_WORLD, 0, 0, &inter), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Intercomm_merge(MPI_COMM_WORLD, 0, &inter), MPI_ERR_COMM);
    CHECK_EQUAL(inter, MPI_COMM_NULL);
}

TEST(overlapping_groups_are_refused)
{
    MPI_Comm inter;
    CHECK_ERROR(MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_WORLD, 0, 0, &inter), MPI_ERR_COMM);
}

int main(void)
{
    check_need_ranks(2);
    return check_main();
}
