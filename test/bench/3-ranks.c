/* Three ranks on two processors: the least that is neither a pair nor a power of two.
 * ranks: 3
 * floor: yes
 */
#include "test/bench/collectives.h"
#include "test/bench/crowd.h"

void bench_group(void)
{
    if (sweep()) {
        return;
    }
    time_collective(BARRIER, 0, BLOCKING);
    for (collective_t collective = BCAST; collective < COLLECTIVE_COUNT; collective++) {
        time_at_scale(collective, (collective + 1) % SCALES);
    }
    crowd_messages();
}
