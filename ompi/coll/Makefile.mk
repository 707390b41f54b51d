libompi_la_SOURCES += ompi/coll/algorithms.h ompi/coll/allgather.c ompi/coll/alltoall.c ompi/coll/barrier.c \
    ompi/coll/bcast.c ompi/coll/blocks.h ompi/coll/board.c ompi/coll/board.h ompi/coll/board_fold.c \
    ompi/coll/board_layout.h ompi/coll/board_parcels.c ompi/coll/board_pool.c ompi/coll/board_round.c \
    ompi/coll/board_round.h ompi/coll/call.c ompi/coll/call.h ompi/coll/coll.c ompi/coll/coll.h \
    ompi/coll/collectives.h ompi/coll/gather.c ompi/coll/neighbor.c ompi/coll/reduce.c ompi/coll/reduce_scatter.c \
    ompi/coll/reduction.c ompi/coll/reduction.h ompi/coll/run.c ompi/coll/run.h \
    ompi/coll/scan.c ompi/coll/team.c ompi/coll/team.h
