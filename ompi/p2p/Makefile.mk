libompi_la_SOURCES += ompi/p2p/buffer.c ompi/p2p/buffer.h ompi/p2p/engine.c ompi/p2p/incoming.c ompi/p2p/match.c \
    ompi/p2p/match.h ompi/p2p/message_request.h ompi/p2p/outgoing.c ompi/p2p/p2p.c ompi/p2p/p2p.h \
    ompi/p2p/partitioned.c ompi/p2p/partitioned.h ompi/p2p/probe.c ompi/p2p/probe.h ompi/p2p/protocol.h \
    ompi/p2p/sendrecv.c ompi/p2p/transfer.h ompi/p2p/unexpected.c
