libompi_la_SOURCES += ompi/win/access.c ompi/win/access.h ompi/win/active.c ompi/win/batch.c ompi/win/batch.h \
    ompi/win/channel.c ompi/win/channel.h ompi/win/control.h ompi/win/create.c ompi/win/flight.h ompi/win/hints.c \
    ompi/win/hints.h ompi/win/mailbox.c ompi/win/mailbox.h ompi/win/memory.c ompi/win/memory.h ompi/win/passive.c \
    ompi/win/passive.h ompi/win/record.c ompi/win/record.h ompi/win/regions.c ompi/win/regions.h ompi/win/server.c \
    ompi/win/server.h ompi/win/target.c ompi/win/target.h ompi/win/ticket.h ompi/win/update.c ompi/win/update.h \
    ompi/win/win.h ompi/win/writer.c
