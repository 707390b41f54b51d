/* What a file keeps from one access to the next does not outlive its truth.
 * ranks: 1 3
 */
#include "test/mpi/io/files.h"

enum { BLOCKS = 3000, ROUNDS = 24 };

/* Uneven blocks in slots of `slot` bytes, which the ranks take in turn. */
static void view_uneven(MPI_File file, int slot)
{
    static int lengths[BLOCKS];
    static int starts[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) {
        lengths[i] = slot - i % 3;
        starts[i] = (i * check_size + check_rank) * slot;
    }
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_indexed(BLOCKS, lengths, starts, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    CHECK_OK(MPI_File_set_view(file, 0, MPI_BYTE, type, "native", MPI_INFO_NULL));
    MPI_Type_free(&type);
}

TEST(aggregators_follow_changes_of_view_hints_and_size)
{
    static char data[2 * BLOCKS];
    MPI_File file = open_scratch();
    set_hint(file, "cb_buffer_size", "4000");
    for (int round = 0; round < ROUNDS; round++) {
        if (round % 8 == 0) {
            view_uneven(file, 5 + round);
        }
        if (round % 3 == 2) {
            set_hint(file, "cb_nodes", round % 2 == 0 ? "1" : "2");
        }
        const int offset = check_random_between(0, BLOCKS);
        const int most = check_random_between(100, (round + 1) * (int)sizeof data / ROUNDS);
        const size_t length = round % 5 == check_rank ? 0 : (size_t)most;
        const uint64_t key = check_random() + (uint64_t)check_rank;
        check_fill(data, length, key);
        CHECK_OK(MPI_File_write_at_all(file, offset, data, (int)length, MPI_BYTE, MPI_STATUS_IGNORE));
        memset(data, 0, length);
        CHECK_OK(MPI_File_read_at(file, offset, data, (int)length, MPI_BYTE, MPI_STATUS_IGNORE));
        CHECK_FILLED(data, length, key);
    }
    CHECK_OK(MPI_File_close(&file));
}

TEST(nonblocking_and_split_accesses_agree_on_either_side_of_the_workers_threshold)
{
    const int sizes[] = {1, 256 << 10, (256 << 10) + 1};
    MPI_File file = open_scratch();
    for (size_t i = 0; i < CHECK_COUNT_OF(sizes); i++) {
        const int size = sizes[(i + (size_t)check_rank) % CHECK_COUNT_OF(sizes)];
        const MPI_Offset at = (MPI_Offset)check_rank << 20;
        char *data = check_allocate((size_t)size);
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Status status;
        check_fill(data, (size_t)size, i);
        CHECK_OK(MPI_File_iwrite_at(file, at, data, size, MPI_BYTE, &request));
        CHECK_OK(MPI_Wait(&request, &status));
        CHECK_EQUAL(count_of(&status, MPI_BYTE), size);
        memset(data, 0, (size_t)size);
        CHECK_OK(MPI_File_read_at_all_begin(file, at, data, size, MPI_BYTE));
        CHECK_OK(MPI_File_read_at_all_end(file, data, &status));
        CHECK_EQUAL(count_of(&status, MPI_BYTE), size);
        CHECK_FILLED(data, (size_t)size, i);

        /* A read that the cache cannot fill counts what there is. */
        CHECK_OK(MPI_File_iread_at(file, size_of(file) - 1, data, size, MPI_BYTE, &request));
        CHECK_OK(MPI_Wait(&request, &status));
        CHECK_EQUAL(count_of(&status, MPI_BYTE), 1);
        MPI_Barrier(MPI_COMM_WORLD);
        free(data);
    }
    CHECK_OK(MPI_File_close(&file));
}

int main(void)
{
    return check_main();
}
