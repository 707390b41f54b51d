/* MPI_Comm_split_type puts together the ranks that share a node, a piece of hardware or a process set.
 * ranks: 4
 * transports: shm
 * also: HWLOC_SYNTHETIC="package:2 core:2 pu:2"
 */
#include "test/mpi/comm/members.h"

static const char resource_key[] = "mpi_hw_resource_type";

static MPI_Comm split_by(MPI_Comm comm, int type, const char *key, const char *value)
{
    MPI_Info info;
    MPI_Comm part;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    MPI_Comm_split_type(comm, type, 0, info, &part);
    MPI_Info_free(&info);
    return part;
}

/* The ranks with our host name, in steps of `stride` from `first`. */
static members_t on_this_node(int first, int stride)
{
    static char names[CHECK_MAX_RANKS][MPI_MAX_PROCESSOR_NAME];
    int length = 0;
    MPI_Get_processor_name(names[check_rank], &length);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_CHAR, names, sizeof names[0], MPI_CHAR, MPI_COMM_WORLD);
    members_t members = {0};
    for (int rank = first; rank >= 0 && rank < check_size; rank += stride) {
        if (strcmp(names[rank], names[check_rank]) == 0) {
            members.ranks[members.size++] = rank;
        }
    }
    return members;
}

TEST(shared_memory_goes_by_node_and_key)
{
    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -check_rank, MPI_INFO_NULL, &node);
    check_and_free(node, on_this_node(check_size - 1, -1));
    node = split_by(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, resource_key, "mpi_shared_memory");
    check_and_free(node, on_this_node(0, 1));
    node = split_by(MPI_COMM_WORLD, MPI_COMM_TYPE_RESOURCE_GUIDED, resource_key, "hwloc://Machine");
    check_and_free(node, on_this_node(0, 1));
}

TEST(ranks_may_stay_out)
{
    const members_t even = on_this_node(0, 2);
    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, check_rank % 2 ? MPI_UNDEFINED : MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    CHECK_EQUAL(node == MPI_COMM_NULL, check_rank % 2);
    if (node != MPI_COMM_NULL) {
        check_and_free(node, even);
    }
}

TEST(an_unknown_resource_gives_no_communicator)
{
    CHECK_EQUAL(split_by(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, resource_key, "abacus"), MPI_COMM_NULL);
    CHECK_EQUAL(split_by(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, "other_key", "hwloc://Core"), MPI_COMM_NULL);
}

TEST(hardware_splits_follow_the_bindings)
{
    if (getenv("HWLOC_SYNTHETIC") == NULL || on_this_node(0, 1).size != 4) {
        return;
    }
    const members_t package = {2, {check_rank & ~1, check_rank | 1}};
    const members_t core = {1, {check_rank}};
    check_and_free(split_by(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, resource_key, "hwloc://Package"), package);
    check_and_free(split_by(MPI_COMM_WORLD, MPI_COMM_TYPE_RESOURCE_GUIDED, resource_key, "core"), core);
    CHECK_EQUAL(split_by(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, resource_key, "hwloc://PU"), MPI_COMM_NULL);

    MPI_Info info;
    MPI_Comm levels[3];
    char name[MPI_MAX_INFO_VAL] = "";
    int found = 0;
    MPI_Info_create(&info);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, info, &levels[0]);
    MPI_Info_get_string(info, resource_key, &(int){sizeof name}, name, &found);
    CHECK_STRING(name, "hwloc://Package");
    MPI_Comm_split_type(levels[0], MPI_COMM_TYPE_HW_UNGUIDED, 0, MPI_INFO_NULL, &levels[1]);
    MPI_Comm_split_type(levels[1], MPI_COMM_TYPE_HW_UNGUIDED, 0, info, &levels[2]);
    check_and_free(levels[0], package);
    check_and_free(levels[1], core);
    CHECK_EQUAL(levels[2], MPI_COMM_NULL);
    MPI_Info_free(&info);
}

TEST(process_sets_divide_communicators_of_a_session)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm all;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
    const int type = MPI_COMM_TYPE_RESOURCE_GUIDED;
    check_and_free(split_by(all, type, "mpi_pset_name", "mpi://WORLD"), members_from(0, 1));
    check_and_free(split_by(all, type, "mpi_pset_name", "mpi://SELF"), (members_t){1, {check_rank}});
    CHECK_EQUAL(split_by(all, type, "mpi_pset_name", "app://none"), MPI_COMM_NULL);
    CHECK_EQUAL(split_by(MPI_COMM_WORLD, type, "mpi_pset_name", "mpi://WORLD"), MPI_COMM_NULL);
    MPI_Comm_free(&all);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}

int main(void)
{
    return check_main();
}
