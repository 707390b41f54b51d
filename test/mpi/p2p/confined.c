/* Long messages and long waits work when the kernel refuses membarrier from the start, and refuses cross-process copies
 * from the start or only after they were found to work.
 * ranks: 2 4
 * transports: shm
 * also: OSPREY_SLEEP_AFTER=0
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "test/check.h"

enum { LONG = 1 << 20, ABSENCE_MICROSECONDS = 10000 };

static void forbid(unsigned system_call)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, system_call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {CHECK_COUNT_OF(steps), steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
        check_skip("this kernel has no seccomp filters");
    }
}

/* The sender stays outside MPI for so long that the receiver tries to fetch the data. */
static void send_while_absent(int sender)
{
    static char data[LONG];
    const uint64_t key = check_random();
    if (check_rank == sender) {
        MPI_Request request = MPI_REQUEST_NULL;
        check_fill(data, LONG, key);
        MPI_Isend(data, LONG, MPI_BYTE, 1 - sender, 0, MPI_COMM_WORLD, &request);
        usleep(ABSENCE_MICROSECONDS);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (check_rank == 1 - sender) {
        MPI_Recv(data, LONG, MPI_BYTE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_FILLED(data, LONG, key);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

TEST(the_sender_moves_the_data_when_fetching_is_refused)
{
    /* Rank 1 learns that it may fetch, and is then refused; rank 0 is refused when it first asks. */
    send_while_absent(0);
    forbid(SYS_process_vm_readv);
    for (int round = 0; round < 4; round++) {
        send_while_absent(round % 2);
    }
}

int main(void)
{
    forbid(SYS_membarrier);
    check_need_ranks(2);
    return check_main();
}
